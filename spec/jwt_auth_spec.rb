# frozen_string_literal: true

require "jwt_auth.rb"
require "token_helper"

describe JWTAuth do
  include TimeTravel

  let(:key) { SigningKey["RS256"] }
  let(:published) { [key.jwk] }
  let(:fetches) { [] }
  let(:app) { gate(jwks: "https://id.test/jwks") }
  let(:secret) { "s" * 32 }

  before do
    stub_http_request("https://id.test/jwks") do
      fetches << true
      sleep 0.001
      published.empty? ? [500, { "client-warning" => "refused" }, []] : [200, {}, [JSON.generate(keys: published)]]
    end
  end

  def gate(**options, &) = JWTAuth.new({ issuer: "https://id.test", audience: "shop", **options }, &)

  def claims(**more) = { iss: "https://id.test", aud: "shop", sub: "ann", exp: Time.now.to_i + 7200, **more }.compact

  def present(token, to = app, headers = {}) = request(to, headers: { "authorization" => "Bearer #{token}", **headers })

  def reason(token, to = app) = present(token, to)["www-authenticate"].to_s[/error_description="(.*)"/, 1]

  it "asks for a token as RFC 6750 says, without calling the provider" do
    [{}, { "authorization" => "Basic YTpi" }, { "authorization" => "Bearer" }].each do |headers|
      response = request(app, headers:)
      _([response.status, response["www-authenticate"]]).must_equal [401, 'Bearer realm="api"']
    end
    _(fetches).must_be_empty
  end

  it "passes a valid token on, with its claims" do
    response = request(app, headers: { "authorization" => "bearer  #{key.sign(claims(name: "Zoë"))}" })
    _(response).must_be :declined?
    _(response.variables["REMOTE_USER"]).must_equal "ann"
    _(JWTAuth.claims(response.variables)["name"]).must_equal "Zoë"
  end

  %w[RS256 ES256 ES384 ES512 EdDSA].each do |algorithm|
    it "takes #{algorithm}, from a key set, a JWK or a PEM file as people save it" do
      signer = SigningKey[algorithm]
      published.replace([signer.jwk])
      [app, gate(key: JSON.generate(signer.jwk)), gate(key: "\uFEFF#{signer.pem.gsub("\n", "\r\n").chop}")].each do |to|
        _(present(signer.sign(claims), to)).must_be :declined?
        _(present(SigningKey[algorithm, "other"].sign(claims, kid: "one"), to).status).must_equal 401
      end
    end
  end

  it "takes a shared secret" do
    _(present(SigningKey.hmac_token(secret, claims), gate(secret:))).must_be :declined?
    _(present(SigningKey.hmac_token("t" * 32, claims), gate(secret:)).status).must_equal 401
  end

  it "lets the key decide the algorithm" do
    published << { kty: "oct", kid: "shared", k: SigningKey.encode(secret) }
    other = SigningKey["RS256", "other"]
    [SigningKey.token({ alg: "none" }, claims) { "".to_java_bytes }, SigningKey.hmac_token(key.pem, claims, kid: "one"),
     SigningKey.hmac_token(secret, claims, kid: "shared"), key.sign(claims, alg: "RS512"),
     other.sign(claims, jwk: other.jwk, jku: "https://elsewhere.test/")].each do |token|
      [app, gate(key: key.pem)].each { _(reason(token, _1)).must_equal "The token is not signed by a known key" }
    end
    _(present(key.sign(claims, alg: "RS512"), gate(key: key.pem, algorithm: "RS512"))).must_be :declined?
  end

  it "does not use a key that is for encryption" do
    published.replace([key.jwk.merge(use: "enc")])
    _(present(key.sign(claims)).status).must_equal 401
  end

  it "logs why it cannot use a key of the set, and uses the others" do
    published.unshift(key.jwk.merge(use: "enc"), key.jwk.merge(kty: "rsa"), key.jwk.merge(n: "AQAB" * 40))
    log = capture_io { _(present(key.sign(claims))).must_be :declined? }.last
    _(log).must_match(%r{\Ahttps://id.test/jwks: key 2 is not used: .*'rsa'.*\n.*: key 3 is not used: .*\n\z})
  end

  it "refuses what is no token" do
    ["x", "a.b.c", "..", "\xff.\xfe.".b, "#{key.sign(claims)}.a.b", key.sign(claims, kid: 1), "a" * 20_000,
     key.sign(claims, crit: ["x"]), key.sign("[]"), key.sign("{"), key.sign(%({"sub":"\xff"}))].each do |token|
      _(present(token)["www-authenticate"]).must_match(/\ABearer realm="api", error="invalid_token", error_desc/)
    end
  end

  it "checks the issuer, the audience and the times" do
    now = Time.now.to_i
    { { iss: "https://id.test/" } => /another issuer/, { iss: nil } => /another issuer/,
      { aud: "shopping" } => /another audience/, { aud: nil } => /another audience/, { exp: now - 60 } => /expired/,
      { exp: nil } => /no expiry/, { exp: "never" } => /no expiry/, { nbf: now + 600 } => /not valid yet/ }
      .each { |wrong, expected| _(reason(key.sign(claims(**wrong)))).must_match expected }
    _(present(key.sign(claims(aud: %w[other shop], exp: now - 1, nbf: now + 10)))).must_be :declined?
    _(present(key.sign(claims(aud: nil)), gate(key: key.pem, audience: :any))).must_be :declined?
  end

  it "refuses a token that it remembers once that has expired" do
    token = key.sign(claims(exp: Time.now.to_i + 60))
    _(present(token)).must_be :declined?
    later(120) { _(reason(token)).must_match(/expired/) }
  end

  it "fetches the keys once, however many requests come with however many key ids" do
    tokens = [key.sign(claims), *Array.new(9) { key.sign(claims, kid: "new #{_1}") }]
    requests = tokens.map { start_request(app, headers: { "authorization" => "Bearer #{_1}" }) }
    _(requests.map(&:status)).must_equal [399, *[401] * 9]
    _(fetches.size).must_equal 1
  end

  it "follows a change of keys, and forgets the tokens of a key that is gone" do
    old = key.sign(claims)
    present(old)
    published.replace([SigningKey["ES256", "two"].jwk])
    later(10) do
      _(present(SigningKey["ES256", "two"].sign(claims))).must_be :declined?
      _(present(old).status).must_equal 401
    end
  end

  it "keeps its keys through an outage, but for an hour at most" do
    token = key.sign(claims)
    present(token)
    published.clear
    later(600) { _(capture_io { _(present(token)).must_be :declined? }.last).must_include "https://id.test/jwks: refused" }
    later(3700) { _(present(token).status).must_equal 503 }
  end

  it "lets no requests pile up behind a provider that is down" do
    present(key.sign(claims))
    published.clear
    stranger = key.sign(claims, kid: "new")
    capture_io do
      later(10) { present(stranger) }
      asked, answer = Array.new(2) { H2O::Channel.new }
      stub_http_request("https://id.test/jwks") do
        asked.push(true)
        answer.shift
      end
      later(20) do
        waiting = start_request(app, headers: { "authorization" => "Bearer #{stranger}" })
        asked.shift
        _(present(stranger).status).must_equal 401
        answer.push([503, {}, []])
        _(waiting.status).must_equal 401
      end
    end
  end

  it "answers 503 while it has no keys, and says why" do
    stub_http_request("https://id.test/jwks") { [200, {}, ["<html>"]] }
    response = present(key.sign(claims))
    _(response.status).must_equal 503
    _(response.errors.join).must_include "https://id.test/jwks: "
  end

  it "puts claims in headers, as text, in place of the client's own" do
    headers = { "x-user" => "sub", "x-mail" => "email", "x-roles" => %w[realm roles], "x-id" => "id" }
    env = { "HTTP_X_USER" => "root", "HTTP_X_MAIL" => "root@shop.test" }
    token = key.sign(claims(sub: " a\r\nx-admin: 1", realm: { roles: ["a,admin", "b"] }, id: 7))
    gate(key: key.pem, headers:).call(env.update("HTTP_AUTHORIZATION" => "Bearer #{token}"))
    _(env.except("HTTP_AUTHORIZATION"))
      .must_equal("HTTP_X_USER" => "%20a%0D%0Ax-admin: 1", "HTTP_X_ROLES" => "a%2Cadmin,b", "HTTP_X_ID" => "7")
  end

  it "lets a block refuse a valid token" do
    admins = gate(key: key.pem) { |seen, env| seen["admin"] && env["REQUEST_METHOD"] == "GET" }
    _(present(key.sign(claims(admin: true)), admins)).must_be :declined?
    response = present(key.sign(claims), admins)
    _([response.status, response["www-authenticate"][/error="(\w+)"/, 1]]).must_equal [403, "insufficient_scope"]
  end

  it "checks its options" do
    { { secret: nil } => /exactly one/, { key: key.pem } => /exactly one/, { secret: "short" } => /secret cannot/,
      { secret: key.pem } => /PEM/, { secret: nil, key: "key.pem" } => /key cannot.*PEM/, { issuer: nil } => /issuer/,
      { secret: nil, key: SigningKey.new("RS256", "short", 1024).pem } => /2048/, { audience: "" } => /audience/,
      { secret: nil, key: key.pem, algorithm: "HS256" } => /key cannot/, { algorithm: "none" } => /algorithm/,
      { secret: nil, jwks: "id.test" } => /URL/, { headers: { "host" => "sub" } } => /host/, { leeway: -1 } => /leeway/,
      { aud: "a" } => /unknown option/ }.each do |bad, expected|
      _(_ { gate(secret:, **bad) }.must_raise(ArgumentError).message).must_match expected
    end
  end
end
