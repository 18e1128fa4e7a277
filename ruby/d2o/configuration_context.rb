# frozen_string_literal: true

require "d2o/guard"

module H2O
  # Notes that libraries keep while one handler is being evaluated, and hooks that check its app afterwards.
  class ConfigurationContext
    class << self
      attr_reader :instance

      # Runs the block, which evaluates a handler, in a fresh context. Returns the app.
      def evaluate
        context = @instance = new
        yield.tap { |app| context.call_post_handler_generation_hooks(app) }
      end
    end

    def initialize
      @values = {}
      @hooks = []
    end

    def get_value(key) = @values[key]

    def set_value(key, value)
      @values[key] = value
    end

    def add_post_handler_generation_hook(hook)
      @hooks << hook
    end

    def call_post_handler_generation_hooks(app)
      @hooks.each { |hook| hook.call(app) }
    end

    @instance = new
  end
end
