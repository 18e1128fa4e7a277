# frozen_string_literal: true

module H2O
  module Spec
    # What stands in for the world during one spec.
    class Stubs
      class << self
        attr_accessor :current
      end

      attr_accessor :next_app, :reprocess_app

      def initialize
        @upstreams = []
        @faults = []
      end

      # The latest stub that matches wins.
      def add_upstream(pattern, app) = @upstreams.unshift([pattern, app])

      def allow_upstream(pattern) = add_upstream(pattern, :network)

      # Returns nil if the request may go out.
      def http_request(url, options)
        app = upstream_for(url)
        start(watched(app), "/", "127.0.0.1", url, options).call unless app == :network
      end

      # The Rack app that answers the requests which Java sends out, such as the proxy's.
      def backends
        watched(lambda do |env|
          url = env.delete("SPEC_OUTGOING_URL")
          app = upstream_for(url)
          app == :network ? forward(url, env) : app.call(env)
        end)
      end

      def start(app, mount, client, url, options)
        following = watched(->(env) { (next_app || raise(unstubbed("H2O.next", "stub_next"))).call(env) })
        Native::SpecRequest.start(app, following, watched(method(:reprocess)), mount, client, url, options)
      end

      # Apps run on Fibers of their own, so what they raise is kept for the spec's.
      def watched(app)
        lambda do |env|
          app.call(env)
        rescue Exception => e # rubocop:disable Lint/RescueException
          fault(e) unless e.is_a?(ClientLeft) || e.is_a?(Overloaded)
          raise
        end
      end

      def fault(error) = error.tap { @faults << error }

      def raise_fault
        first = @faults.first
        @faults.clear
        raise first if first
      end

      private

      # What ESI fetches from another host comes this way too.
      def reprocess(env)
        return backends.call(env) if env.key?("SPEC_OUTGOING_URL")

        (reprocess_app || raise(unstubbed("H2O.reprocess", "stub_reprocess"))).call(env)
      end

      def upstream_for(url)
        _, app = @upstreams.find { |pattern, _| pattern.is_a?(Regexp) ? pattern.match?(url) : url.start_with?(pattern) }
        app || raise(fault(unstubbed("http_request to #{url}", "stub_http_request(#{url.inspect})")))
      end

      def forward(url, env)
        headers = env.select { |key, _| key.start_with?("HTTP_") }
        options = { method: env["REQUEST_METHOD"], authority: env["HTTP_HOST"], headers:, body: env["rack.input"] }
        Kernel.http_request(url, options)
      end

      def unstubbed(call, remedy)
        Minitest::Assertion.new("#{call} is not stubbed; call #{remedy} { |env| [200, {}, []] } first")
      end
    end

    # Keeps http_request off the network.
    module StubbedHttp
      private

      def http_request(url, options = nil)
        (Stubs.current || Stubs.new).http_request(url.to_s, options) || super
      end
    end
  end
end

Object.include H2O::Spec::StubbedHttp
