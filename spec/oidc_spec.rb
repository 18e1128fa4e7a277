# frozen_string_literal: true

require "oidc.rb"
require "token_helper"

describe OIDC do
  include TimeTravel

  let(:options) do
    { issuer: "https://id.test", client_id: "wiki", client_secret: "a b", secret: "s" * 32,
      redirect_uri: "https://wiki.test/oidc/callback", headers: { "x-mail" => "email" } }
  end
  let(:app) { OIDC.new(options) { |claims, env| claims["email"] == "ann@test" && env["PATH_INFO"] != "/secret" } }
  let(:jar) { {} }
  let(:forms) { [] }
  let(:id_claims) { { iss: "https://id.test", aud: "wiki", sub: "ann", exp: Time.now.to_i + 7200 } }
  let(:user_info) { { sub: "ann", email: "ann@test" } }
  let(:discovery) do
    endpoints = %w[authorization_endpoint token_endpoint userinfo_endpoint end_session_endpoint jwks_uri]
    endpoints.to_h { [_1, "https://id.test/#{_1[/[a-z]+/]}"] }.merge("issuer" => "https://id.test")
  end

  before do
    key = SigningKey["RS256"]
    stub_http_request("https://id.test/.well-known/openid-configuration") { json(discovery) }
    stub_http_request("https://id.test/jwks") { json(keys: [key.jwk]) }
    stub_http_request("https://id.test/userinfo") { json(user_info) }
    stub_http_request("https://id.test/token") do |env|
      forms << URI.decode_www_form(env["rack.input"].read).to_h.merge("authorization" => env["HTTP_AUTHORIZATION"])
      sleep 0.001
      json(id_token: key.sign({ nonce: @asked["nonce"], **id_claims }), access_token: "a", expires_in: 60,
           refresh_token: "refresh #{forms.size}")
    end
  end

  def json(value) = [200, {}, [JSON.generate(value)]]

  def query_of(response) = URI.decode_www_form(URI(response["location"]).query).to_h

  def cookie_header = { "cookie" => jar.map { _1.join("=") }.join("; ") }

  def visit(target, headers: {}, **more)
    request(app, "https://wiki.test#{target}", headers: cookie_header.merge(headers), **more).tap do |response|
      response["set-cookie"].to_s.scan(/^([^=]+)=([^;]*)/) do |name, value|
        value.empty? ? jar.delete(name) : jar[name] = value
      end
    end
  end

  def begin_login(target = "/") = @asked = query_of(visit(target))

  def come_back(**answer)
    query = URI.encode_www_form({ code: "c", state: @asked["state"], **answer }.compact)
    visit("/oidc/callback?#{query}")
  end

  def log_in(target = "/") = begin_login(target) && come_back

  it "logs a browser in with the code flow and PKCE, and brings it back to where it was" do
    response = log_in("/page?a=%20b")
    _([response.status, response["location"]]).must_equal [303, "https://wiki.test/page?a=%20b"]
    _(@asked.values_at("response_type", "scope", "code_challenge_method"))
      .must_equal ["code", "openid email profile", "S256"]
    _(SigningKey.encode(Digest::SHA256.digest(forms.first["code_verifier"]))).must_equal @asked["code_challenge"]
    _(forms.first["authorization"]).must_equal "Basic #{["wiki:a+b"].pack("m0")}"
    _(response["set-cookie"]).must_match(%r{\A__Host-.*; Path=/; HttpOnly; SameSite=Lax; Secure$})
    _(jar.size).must_equal 1

    inside = visit("/page")
    _([inside.status, inside["vary"], inside.variables["REMOTE_USER"]]).must_equal [399, "cookie", "ann"]
    _(OIDC.claims(inside.variables)).must_equal("iss" => "https://id.test", "sub" => "ann", "email" => "ann@test")
  end

  it "replaces the client's own header" do
    log_in
    env = { "HTTP_COOKIE" => cookie_header["cookie"], "HTTP_X_MAIL" => "root@test" }
    app.call(env)
    _(env["HTTP_X_MAIL"]).must_equal "ann@test"
  end

  it "asks the block at every request" do
    log_in
    _(visit("/secret").status).must_equal 403
  end

  it "never sends a browser on to another site" do
    ["//evil.test/", "/\\evil.test", "/@evil.test", "/#{"a" * 3000}"].each do |target|
      jar.clear
      _(log_in(target)["location"]).must_match(%r{\Ahttps://wiki\.test/})
    end
  end

  it "answers 401 to a request that cannot follow a redirect to a login page" do
    _(visit("/", method: "POST").status).must_equal 401
    _(visit("/", headers: { "sec-fetch-mode" => "cors" }).status).must_equal 401
    _(jar).must_be_empty
  end

  it "finishes only a login that this browser has begun, and only for ten minutes" do
    begin_login
    _([come_back(state: nil), come_back(state: "#{@asked["state"]}x"), visit("/oidc/callback?%zz=\xff".b),
       later(601) { come_back }].map(&:status)).must_equal [400] * 4
    jar.clear
    _(come_back.status).must_equal 400
    _(forms).must_be_empty
  end

  it "lets several tabs log in at once, and keeps their cookies few" do
    logins = Array.new(9) { begin_login("/#{_1}") }
    _(jar.size).must_equal 4
    @asked = logins[6]
    _(come_back["location"]).must_equal "https://wiki.test/6"
  end

  { nonce: "other", aud: "other", iss: "https://other.test", azp: "other", sub: "bob", exp: 1 }.each do |name, value|
    it "refuses an ID token with a wrong #{name}" do
      id_claims[name] = value
      _([log_in.status, jar]).must_equal [403, {}]
    end
  end

  it "refuses an error, and an answer from another issuer" do
    [{ code: nil, error: "access_denied" }, { iss: "https://other.test" }].each do |answer|
      begin_login
      _(come_back(**answer).status).must_equal 403
    end
    _(forms).must_be_empty
  end

  it "takes no cookie that was changed, or made for another purpose or with another secret" do
    begin_login
    login = jar.values.first
    come_back
    name, value = jar.first
    _(request(OIDC.new(options.merge(secret: "t" * 32)) { true }, headers: cookie_header).status).must_equal 303
    [login, value.sub(/.(?=.{30}\z)/) { _1 == "A" ? "B" : "A" }, "e30....", "x"].each do |forged|
      jar.replace(name => forged)
      _(visit("/").status).must_equal 303
    end
  end

  it "finds its cookie among others, and never repeats a name that it would not have made" do
    log_in
    name, value = jar.first
    cookies = "a=\xFF; flag;x#{name}=1;#{name}=#{value}; #{name}=; b==".b
    _(request(app, "https://wiki.test/", headers: { "cookie" => cookies }).status).must_equal 399

    jar.replace((1..5).to_h { ["#{name.chop}login-#{_1} Domain", "x"] })
    _(visit("/")["set-cookie"]).wont_include "Domain"
  end

  it "keeps a large session in several cookies" do
    user_info[:groups] = Array.new(150) { "group-#{_1}-#{"x" * 20}" }
    _(log_in["set-cookie"].lines.map(&:size).max).must_be :<, 4096
    _(OIDC.claims(visit("/").variables)["groups"].size).must_equal 150
  end

  it "refreshes a session once for parallel requests, and then with the new token" do
    log_in
    later(61) do
      _(Array.new(5) { start_request(app, headers: cookie_header) }.map(&:status)).must_equal [399] * 5
      _(visit("/")["cache-control"]).must_equal "no-store"
    end
    user_info[:email] = "gone@test"
    later(130) { _(visit("/").status).must_equal 403 }
    _(forms.map { _1["refresh_token"] }).must_equal [nil, "refresh 1", "refresh 2"]
  end

  it "lets nobody in whose session cannot be refreshed" do
    log_in
    stub_http_request("https://id.test/token") { [500, { "client-warning" => "refused" }, []] }
    later(61) { _(visit("/").status).must_equal 503 }
    stub_http_request("https://id.test/token") { [400, {}, ['{"error":"invalid_grant"}']] }
    later(61) { _(visit("/")["location"]).must_match(%r{\Ahttps://id.test/authorization\?}) }
  end

  it "keeps the new refresh token if the provider fails halfway through a refresh, and lets nobody in meanwhile" do
    log_in
    stub_http_request("https://id.test/userinfo") { [503, {}, []] }
    later(61) { _(visit("/").status).must_equal 503 }
    _(visit("/").status).must_equal 503 # As on a server whose clock is behind.
    stub_http_request("https://id.test/userinfo") { json(user_info) }
    later(62) { 2.times { _(visit("/")).must_be :declined? } }
    _(forms.map { _1["refresh_token"] }).must_equal [nil, "refresh 1", "refresh 2"]
  end

  it "spends each refresh token once for fragments, whose new cookies never reach the browser" do
    log_in
    fragment = ->(env) { app.call(env.merge("ESI_FRAGMENT" => "1")) }
    fetch = H2O::Store.method(:fetch)
    # As if a minute had passed in the store too.
    forgetful = lambda do |key, ttl:, wait:, &block|
      fetch.call(key, ttl:, wait:, &block).tap { H2O::Store.delete(key) if H2O::Store.ttl(key) < 60 }
    end
    H2O::Store.stub(:fetch, forgetful) do
      [61, 100, 130].each { later(_1) { _(request(fragment, headers: cookie_header)).must_be :declined? } }
      later(200) { _(visit("/")).must_be :declined? }
    end
    _(forms.map { _1["refresh_token"] }).must_equal [nil, "refresh 1", "refresh 2", "refresh 3"]
  end

  it "leads a browser that is logged in from an old callback to the start page" do
    log_in("/page")
    _(come_back["location"]).must_equal "https://wiki.test/"
    _(forms.size).must_equal 1
  end

  it "ends a session at max_age" do
    options[:max_age] = 30
    log_in
    later(31) { _(visit("/").status).must_equal 303 }
  end

  it "logs out here and at the provider, and copies of the cookie too" do
    log_in
    copy = jar.dup
    _(visit("/oidc/logout", headers: { "sec-fetch-site" => "cross-site" }).status).must_equal 403
    _(query_of(visit("/oidc/logout")).keys).must_equal %w[client_id id_token_hint]
    _(jar).must_be_empty
    jar.update(copy)
    _(visit("/").status).must_equal 303
  end

  it "sends its secret in the form to a provider that wants it there" do
    discovery["token_endpoint_auth_methods_supported"] = ["client_secret_post"]
    log_in
    _(forms.first.values_at("client_secret", "authorization")).must_equal ["a b", nil]
  end

  it "does not use a provider that calls itself something else" do
    discovery["issuer"] = "https://other.test"
    response = visit("/")
    _(response.status).must_equal 503
    _(response.errors.join).must_include 'its issuer is "https://other.test"'
  end

  it "checks its options" do
    _(_ { OIDC.new(options) }.must_raise(ArgumentError).message).must_include "block"
    [{ issuer: "id.test" }, { client_id: nil }, { secret: "short" }, { redirect_uri: "/callback" }, { max_age: 0 },
     { redirect_uri: "https://wiki.test/" }, { logout_path: "logout" }, { scopes: "a" }].each do |bad|
      _(_ { OIDC.new(options.merge(bad)) { true } }.must_raise(ArgumentError).message).must_include bad.keys.first.to_s
    end
  end
end
