# frozen_string_literal: true

require "dos_detector.rb"

describe DoSDetector do
  let(:strategy) { DoSDetector::CountingStrategy.new(period: 10**10, threshold: 2) }

  def statuses(app, *addresses, **options) = addresses.map { request(app, remote_addr: _1, **options).status }

  it "bans each address at its own threshold" do
    _(statuses(DoSDetector.new(strategy:), "1.1.1.1", "2.2.2.2", "1.1.1.1")).must_equal [399, 399, 403]
  end

  it "believes no x-forwarded-for by default" do
    headers = { "x-forwarded-for" => "9.9.9.9" }
    _(statuses(DoSDetector.new(strategy:), "10.0.0.1", "1.1.1.1", "10.0.0.2", headers:)).must_equal [399, 399, 399]
    _(statuses(DoSDetector.new(strategy:, forwarded: false), "10.0.0.1", "10.0.0.2", headers:)).must_equal [399, 399]
  end

  it "remembers only cache_size addresses" do
    _(statuses(DoSDetector.new({ strategy:, cache_size: 1 }), "1.1.1.1", "2.2.2.2", "1.1.1.1")).must_equal [399] * 3
  end

  it "can leave the decision to the next handler" do
    app = DoSDetector.new(strategy:, callback: DoSDetector.fallthrough_callback)
    _(request(app).variables).must_be_empty
    variables = request(app).variables
    _(variables.slice("DOS_IP", "DOS_COUNT")).must_equal("DOS_IP" => "127.0.0.1", "DOS_COUNT" => "2")
    _(variables["DOS_BANNED_UNTIL"].to_i).must_be :>, Time.now.to_i
  end

  it "takes a strategy and a callback of the user's" do
    own = Object.new
    def own.detect?(client, _now, env) = [true, client[:ip], env["PATH_INFO"]]
    app = DoSDetector.new(strategy: own, callback: proc { |_env, *rest| [200, {}, [rest.join(" ")]] })
    _(request(app, "/a").body).must_equal "true 127.0.0.1 127.0.0.1 /a"
  end

  it "checks its options" do
    [{ strategy: nil }, { callback: nil }].each { |bad| _ { DoSDetector.new(bad) }.must_raise ArgumentError }
    [{ period: 0 }, { threshold: 0 }, { ban_period: -1 }].each do |bad|
      _ { DoSDetector::CountingStrategy.new(bad) }.must_raise ArgumentError
    end
  end

  it "counts through a ban, and forgives threshold requests in each period" do
    counting = DoSDetector::CountingStrategy.new(period: 10, threshold: 3, ban_period: 15)
    client = {}
    verdicts = [100, 101, 102, 103, 117, 131].map { |now| counting.detect?(client, now, {}) }
    _(verdicts.map { |detected, details| [detected, *details.values_at(:count, :banned_until)] })
      .must_equal [[false, 1, 0], [false, 2, 0], [true, 3, 117], [true, 4, 117], [true, 2, 117], [false, 1, 117]]
  end
end
