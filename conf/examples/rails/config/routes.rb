# frozen_string_literal: true

Rails.application.routes.draw do
  root "notes#index"
  resources :notes, only: :create
  resource :file, only: %i[show create]
  resource :countdown, only: :show
  resource :greeting, only: :show
end
