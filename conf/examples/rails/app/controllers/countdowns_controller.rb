# frozen_string_literal: true

# Server-sent events, one each second.
class CountdownsController < ApplicationController
  include ActionController::Live

  def show
    response.headers["content-type"] = "text/event-stream"
    events = SSE.new(response.stream)
    params.fetch(:from, 3).to_i.clamp(0, 600).downto(0) do |number|
      events.write(number)
      sleep 1 if number.positive?
    end
  rescue ActionController::Live::ClientDisconnected
    logger.info "the visitor left before the end"
  ensure
    events&.close
  end
end
