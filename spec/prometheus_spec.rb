# frozen_string_literal: true

require "prometheus.rb"

describe H2O::Prometheus do
  let(:app) { H2O::Prometheus.new(H2O.next) }

  it "turns each number of the status into a metric" do
    figures = { "server-version" => '1"0', "generation" => nil, "requests" => [], "uptime" => 5, "duration-99" => 1.5,
                "status-errors.404" => 2, "evloop-latency-nanosec" => [7, 8] }
    stub_next do |env|
      _(env["PATH_INFO"]).must_equal "/json"
      [200, { "cache-control" => "no-store", "content-type" => "application/json" }, [JSON.generate(figures)]]
    end
    response = request(app)
    _(response["content-type"]).must_match %r{\Atext/plain; version=0.0.4}
    _(response["cache-control"]).must_equal "no-store"
    _(response.body).must_equal <<~'TEXT'
      # HELP h2o_uptime uptime
      # TYPE h2o_uptime gauge
      h2o_uptime{version="1\"0"} 5
      # HELP h2o_duration_99 duration-99
      # TYPE h2o_duration_99 gauge
      h2o_duration_99{version="1\"0"} 1.5
      # HELP h2o_status_errors_404 status-errors.404
      # TYPE h2o_status_errors_404 counter
      h2o_status_errors_404{version="1\"0"} 2
      # HELP h2o_evloop_latency_nanosec evloop-latency-nanosec
      # TYPE h2o_evloop_latency_nanosec gauge
      h2o_evloop_latency_nanosec{version="1\"0", thread="0"} 7
      h2o_evloop_latency_nanosec{version="1\"0", thread="1"} 8
    TEXT
  end

  it "exports settings as gauges, and what only grows as counters" do
    gauges = %w[max-connections listeners worker-threads generation soft-connection-limit.min-age quic.connections]
    counters = %w[num-sessions connections.idle-closed ssl.handshake.accumulated-time.full]
    stub_next { [200, {}, [JSON.generate((gauges + counters).to_h { [_1, 1] })]] }
    types = request(app).body.scan(/^# TYPE \S+ (\w+)/).flatten
    _(types).must_equal (["gauge"] * gauges.size) + (["counter"] * counters.size)
  end

  it "passes an error on as it is" do
    stub_next { [404, {}, ["no status here"]] }
    _(request(app).to_a.values_at(0, 2)).must_equal [404, "no status here"]
  end
end
