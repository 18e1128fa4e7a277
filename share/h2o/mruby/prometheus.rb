# frozen_string_literal: true

module H2O
  # Serves the figures of `status: ON` in Prometheus's text format, under H2O's names. `metrics: ON` has more.
  #
  #   mruby.handler: |
  #     require "prometheus.rb"
  #     H2O::Prometheus.new(H2O.next)
  #   status: ON
  class Prometheus
    CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"

    # Settings, and figures that can fall. The rest only grow.
    GAUGES = %w[
      uptime generation worker-threads listeners max-connections soft-connection-limit soft-connection-limit.min-age
      connections connections.idle connections.active connections.shutdown quic.connections requests.open
      evloop-latency-nanosec
    ].freeze

    PERCENTILE = /\A(duration|.*-time)-\d+\z/

    def initialize(app)
      raise ArgumentError, "expected the app that serves the status, such as H2O.next" unless app.respond_to?(:call)
      @app = app
    end

    def call(env)
      status, headers, body = @app.call(status_request(env))
      return [status, headers, body] unless status == 200

      figures = JSON.parse(read(body))
      version = figures["server-version"].to_s.gsub(/["\\\n]/, '"' => '\"', "\\" => "\\\\", "\n" => '\n')
      headers = headers.reject { |name, _| name.match?(/\Acontent-(type|length)\z/i) }
      metrics = figures.filter_map { |key, value| metric(key, value, %(version="#{version}")) }
      [status, headers.merge("content-type" => CONTENT_TYPE), metrics]
    end

    private

    # The list of open requests is long and holds no figure, so it is left out unless the scraper chooses the sections.
    def status_request(env)
      query = env["QUERY_STRING"].to_s.include?("show=") ? env["QUERY_STRING"] : "show=main,events,durations,ssl"
      env.except("HTTP_ACCEPT_ENCODING")
         .merge("REQUEST_METHOD" => "GET", "PATH_INFO" => "/json", "QUERY_STRING" => query)
    end

    def read(body)
      body.to_enum.map(&:b).join
    ensure
      body.close if body.respond_to?(:close)
    end

    def metric(key, value, labels)
      name = "h2o_#{key.tr("^a-zA-Z0-9:_", "_")}"
      samples = samples(value, labels).map { |each, number| "#{name}{#{each}} #{number}\n" }
      type = GAUGES.include?(key) || PERCENTILE.match?(key) ? "gauge" : "counter"
      "# HELP #{name} #{key}\n# TYPE #{name} #{type}\n#{samples.join}" if samples.any?
    end

    # A list of numbers has one for each thread.
    def samples(value, labels)
      return [[labels, value]] if value.is_a?(Numeric)
      return [] unless value.is_a?(Array) && value.all?(Numeric)

      value.each_with_index.map { |number, thread| [%(#{labels}, thread="#{thread}"), number] }
    end
  end
end
