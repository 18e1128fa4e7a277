# frozen_string_literal: true

require "rails"
require "action_controller/railtie"
require "action_view/railtie"
require "action_cable/engine"

module Noticeboard
  # Nothing here is for d2o: the application runs on any Rack server.
  class Application < Rails::Application
    config.load_defaults 7.2
    config.enable_reloading = false
    config.eager_load = true
    config.logger = ActiveSupport::Logger.new($stderr)
    config.log_level = :warn
    config.public_file_server.enabled = false
    config.cache_store = :memory_store
  end
end
