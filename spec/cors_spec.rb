# frozen_string_literal: true

require "cors.rb"

describe CORS do
  let(:app) { CORS.new(origins: "https://shop.test", credentials: true, expose: %w[x-total etag]) }

  def from(origin, to = app) = request(to, headers: { "origin" => origin })

  def preflight(origin, verb, names = nil, to = app)
    headers = { "origin" => origin, "access-control-request-method" => verb, "access-control-request-headers" => names }
    request(to, method: "OPTIONS", headers:)
  end

  it "passes a request on, with permission for a listed origin" do
    _(from("https://shop.test")).must_be :declined?
    _(from("https://shop.test").headers.except("content-length")).must_equal(
      "access-control-allow-origin" => "https://shop.test", "access-control-allow-credentials" => "true",
      "access-control-expose-headers" => "x-total, etag", "vary" => "origin"
    )
  end

  it "gives any other request only vary" do
    [nil, "null", "http://shop.test", "https://shop.test:8443", "https://shop.test.evil.test", "https://shopxtest",
     "https://\xff".b].each do |origin|
      _(from(origin).headers.except("content-length")).must_equal("vary" => "origin")
    end
  end

  it "matches subdomains, whole Regexps, and origins as people write them" do
    wide = CORS.new(origins: ["https://*.shop.test", %r{http://localhost:\d+}, "HTTPS://Other.test:443/"])
    allowed = %w[https://a.b.shop.test http://localhost:3000 https://other.test]
    refused = %w[https://shop.test https://evilshop.test http://localhost:3000.evil.test https://a/.shop.test]
    _((allowed + refused).filter_map { from(_1, wide)["access-control-allow-origin"] }).must_equal allowed
  end

  it "gives everyone the same answer if every origin is allowed" do
    [nil, "https://a.test"].each do |origin|
      _(from(origin, CORS.new(origins: "*")).headers.except("content-length"))
        .must_equal("access-control-allow-origin" => "*")
    end
  end

  it "answers a preflight itself" do
    response = preflight("https://shop.test", "PUT", "Authorization,x-a")
    _(response.status).must_equal 204
    _(response.headers.values_at(*%w[origin credentials headers methods].map { "access-control-allow-#{_1}" }))
      .must_equal ["https://shop.test", "true", "authorization, x-a", "GET, HEAD, POST, PUT, PATCH, DELETE"]
    _(response["vary"]).must_include "access-control-request-headers"
    _(request(app, method: "OPTIONS", headers: { "origin" => "https://shop.test" })).must_be :declined?
  end

  it "refuses a preflight for another origin, method or header" do
    strict = CORS.new(origins: "https://shop.test", methods: %w[get put], headers: %w[X-A])
    _(preflight("https://shop.test", "PUT", "x-a", strict).status).must_equal 204
    [["https://evil.test", "PUT", nil], ["https://shop.test", "DELETE", nil], ["https://shop.test", "PUT", "x-a,x-b"]]
      .map { preflight(*_1, strict) }
      .each { _([_1.status, _1["access-control-allow-origin"]]).must_equal [403, nil] }
  end

  it "checks its options" do
    [{ origins: nil }, { origins: "shop.test" }, { origins: "https://a.test/path" }, { origins: "null" },
     { origins: "*", credentials: true }, { credentials: "no" }, { methods: "GET, PUT" }, { headers: "*" },
     { max_age: -1 }, { origin: "*" }].each do |bad|
      error = _ { CORS.new({ origins: "https://a.test" }.merge(bad)) }.must_raise ArgumentError
      _(error.message).must_include bad.keys.first.to_s
    end
  end
end
