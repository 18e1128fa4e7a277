# frozen_string_literal: true

require "d2o/spec/response"
require "d2o/spec/stubs"

module H2O
  module Spec
    # What every spec can call. docs/testing.md describes it.
    module Helper
      def before_setup
        Spec.empty_shared_state
        Stubs.current = Stubs.new
        super
      end

      def after_teardown
        super
        @loaded_configs&.each(&:close)
        Stubs.current.raise_fault
      end

      # Sends a request to a Rack app or a config, and waits for the whole response.
      def request(...) = start_request(...).tap(&:body)

      # As request, without waiting.
      def start_request(app, target = "/", mount: "/", remote_addr: "127.0.0.1", **options)
        unknown = options.keys - %i[method headers body]
        raise ArgumentError, "unknown keyword: #{unknown.first.inspect}" unless unknown.empty?

        stubs = Stubs.current
        url = target.start_with?("/") ? "http://localhost#{target}" : target
        if app.is_a?(Native::SpecConfig)
          return Response.new(Native::SpecRequest.through(app, remote_addr, url, options), stubs)
        end

        Response.new(stubs.start(stubs.watched(app), mount, remote_addr, url, options), stubs)
      end

      # The app that a handler file, or the block, evaluates to.
      def load_handler(path = nil, &block)
        return Spec.evaluate(&block) if block

        Spec.evaluate { TOPLEVEL_BINDING.dup.eval(File.read(path), path) }
      end

      # Starts a whole config for this spec, with stubs for its backends.
      def load_config(path, env: {})
        Native::SpecConfig.load(File.path(path), env, Stubs.current.backends).tap { (@loaded_configs ||= []) << _1 }
      end

      # What a task raises is only logged, but a failed assertion must fail the spec.
      def task
        stubs = Stubs.current
        super do
          yield
        rescue Minitest::Assertion => e
          raise stubs.fault(e)
        end
      end

      def stub_http_request(pattern = //, app = nil, &block)
        Stubs.current.add_upstream(pattern, given_app(app, block))
      end

      def allow_http_request(pattern) = Stubs.current.allow_upstream(pattern)

      def stub_next(app = nil, &block)
        Stubs.current.next_app = given_app(app, block)
      end

      def stub_reprocess(app = nil, &block)
        Stubs.current.reprocess_app = given_app(app, block)
      end

      private

      def given_app(app, block) = app || block || raise(ArgumentError, "a stub needs a block or a Rack app")
    end
  end
end

Minitest::Test.include H2O::Spec::Helper
