# frozen_string_literal: true

require "token_helper"

describe "conf/gateway.conf" do
  let(:gateway) { load_config("conf/gateway.conf", env: { "OIDC_COOKIE_SECRET" => "s" * 32 }) }
  let(:fetched) { [] }

  before do
    stub_http_request("https://id.example.com/jwks") { [200, {}, [JSON.generate(keys: [SigningKey["RS256"].jwk])]] }
    stub_http_request(%r{\Ahttp://127\.0\.0\.1:900[01]/}) do |env|
      fetched << env["REQUEST_URI"]
      headers = { "content-type" => "text/html", "cache-control" => "public, max-age=60" }
      [200, headers, ["#{env["HTTP_X_USER"]}</body>"]]
    end
  end

  def as(user, target = "/api/orders")
    claims = { iss: "https://id.example.com", aud: "shop", sub: user, exp: Time.now.to_i + 600 }
    request(gateway, target, headers: { "authorization" => "Bearer #{SigningKey["RS256"].sign(claims)}" })
  end

  it "refuses strangers, in a way that a page can read, but not their preflights" do
    page = { "origin" => "https://shop.example.com" }
    refusal = request(gateway, "/api/orders", headers: page)
    _([refusal.status, refusal["access-control-allow-origin"]]).must_equal [401, page["origin"]]
    _(refusal["ratelimit-remaining"]).must_be_nil
    asking = page.merge("access-control-request-method" => "PUT")
    _(request(gateway, "/api/orders", method: "OPTIONS", headers: asking).status).must_equal 204
    login = { "authorization" => "Basic #{["guest:heavy water"].pack("m0")}" }
    attempts = [{}, { headers: login, remote_addr: "192.0.2.1" }, { headers: login }]
    _(attempts.map { request(gateway, "/metrics", **_1).status }).must_equal [401, 403, 200]
    _(fetched).must_be_empty
  end

  it "caches and counts for each user apart, and counts hits too" do
    _(%w[ann bob ann].map { as(_1).body }).must_equal %w[ann</body> bob</body> ann</body>]
    _(fetched.size).must_equal 2
    _(request(gateway, "/api/orders", headers: { "x-user" => "ann" }).status).must_equal 401
    _(Array.new(30) { as("ann").status }).must_include 429
    _(as("bob").status).must_equal 200
  end
end
