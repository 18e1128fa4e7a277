# frozen_string_literal: true

# Knows who is asking.
class ApplicationController < ActionController::Base
  before_action { Current.visitor = params[:name] || session[:name] || "stranger" }
end
