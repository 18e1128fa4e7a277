# frozen_string_literal: true

require "rate_limit.rb"

describe RateLimit do
  def limiter(options = {}) = RateLimit.new({ limit: 1, period: 3600 }.merge(options))

  def statuses(app, *addresses) = addresses.map { request(app, remote_addr: _1).status }

  def with_store_down(&block)
    down = ->(*) { raise H2O::Store::Unavailable, "down" }
    H2O::Store.stub(:incr_with_ttl, down) { H2O::Store.stub(:prolong, down) { block.call } }
  end

  def quota(response) = [response.status, *%w[limit remaining].map { response["ratelimit-#{_1}"] }]

  it "refuses a client past its limit, and says when to come back" do
    app = limiter(limit: 2)
    _(statuses(app, "127.0.0.1", "127.0.0.1", "2.2.2.2")).must_equal [399] * 3
    response = request(app)
    _(response.status).must_equal 429
    _(3000..3600).must_include Integer(response["retry-after"])
  end

  it "tells a client what is left" do
    app = limiter(limit: 2)
    responses = Array.new(3) { request(app) }
    _(responses.map { quota(_1) }).must_equal [[399, "2", "1"], [399, "2", "0"], [429, "2", "0"]]
    responses.each { _(3000..3600).must_include Integer(_1["ratelimit-reset"]) }
    _(quota(request(limiter(headers: false)))).must_equal [399, nil, nil]
  end

  it "lets a burst through, and then one request in each interval, with or without the store" do
    check = lambda do
      app = limiter(limit: 7, burst: 3)
      responses = Array.new(5) { request(app) }
      _(responses.map { quota(_1) })
        .must_equal [[399, "3", "2"], [399, "3", "1"], [399, "3", "0"], *[[429, "3", "0"]] * 2]
      _(400..515).must_include Integer(responses.last["retry-after"])
    end
    check.call
    with_store_down(&check)
  end

  it "fills the bucket again, however often the client is refused" do
    app = limiter(limit: 20, period: 1, burst: 1)
    request(app)
    _(1000.times.find { sleep(0.01) && request(app).declined? }).wont_be_nil
  end

  it "takes a limit that depends on the key, and refuses a key for which there is none" do
    limits = { "1.1.1.1" => 1, "2.2.2.2" => 2 }
    app = limiter(limit: ->(address) { limits[address] })
    _(statuses(app, *limits.keys * 2)).must_equal [399, 399, 429, 399]
    _(_ { request(app) }.must_raise(ArgumentError).message).must_include "limit"
    _(quota(request(limiter(burst: ->(_, env) { env["PATH_INFO"].size }), "/abc"))).must_equal [399, "4", "3"]
  end

  it "starts afresh after the period" do
    app = limiter(period: 0.05)
    request(app)
    sleep 0.06
    _(request(app)).must_be :declined?
  end

  it "counts an IPv6 network as one client" do
    _(statuses(limiter, "2001:db8:0:1::1", "2001:db8:0:2::1", "2001:db8:0:1::2")).must_equal [399, 399, 429]
  end

  it "is not fooled by a client's own x-forwarded-for" do
    app = limiter
    responses = %w[3.3.3.3 4.4.4.4].map { request(app, remote_addr: "1.1.1.1", headers: { "x-forwarded-for" => _1 }) }
    _(responses.map(&:status)).must_equal [399, 429]
  end

  it "counts by any key, and lets a request without one pass" do
    app = limiter(key: ->(env) { env["HTTP_KEY"] })
    keys = ["a" * 5000, "#{"a" * 5000}b", "\xff".b, nil, nil, "a" * 5000]
    _(keys.map { request(app, headers: { "key" => _1 }).status }).must_equal [399, 399, 399, 399, 399, 429]
  end

  it "keeps paths apart, unless they share a name" do
    at = ->(app, mount) { request(app, mount, mount:).status }
    _(%w[/a /b /a].map { at.call(limiter, _1) }).must_equal [399, 399, 429]
    _(%w[/a /b].map { at.call(limiter(name: "a"), _1) }).must_equal [399, 429]
  end

  it "counts by itself while the store cannot, and says so once" do
    app = limiter
    responses = with_store_down { Array.new(2) { request(app) } }
    _(responses.map(&:status)).must_equal [399, 429]
    _(responses.flat_map(&:errors).grep(/down/).size).must_equal 1
  end

  it "answers 503 in that case if it is strict" do
    _(with_store_down { request(limiter(strict: true)) }.status).must_equal 503
  end

  it "checks its options" do
    [{ limit: nil }, { limit: 0 }, { period: "1" }, { key: "a" }, { burst: 0 }, { headers: 1 },
     { per: 1 }].each do |bad|
      _(_ { limiter(bad) }.must_raise(ArgumentError).message).must_include bad.keys.first.to_s
    end
  end
end
