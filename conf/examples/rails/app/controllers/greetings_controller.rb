# frozen_string_literal: true

require "net/http"

# Waits for another service. Each request has a Fiber, so any number can wait at once.
class GreetingsController < ApplicationController
  def show
    service = ENV.fetch("GREETING_URL", nil)
    greeting = service ? Net::HTTP.get(URI(service)) : "Hello"
    render plain: "#{greeting}, #{Current.visitor}"
  end
end
