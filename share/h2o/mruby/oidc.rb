# frozen_string_literal: true

require "securerandom"
require "uri"
require "d2o/identity"
require "d2o/token_verifier"
%w[cookies provider sessions].each { require_relative "oidc/#{_1}" }

# A login wall: sends browsers to an OpenID Connect provider, and passes on the requests of the users that the block
# accepts, with REMOTE_USER and AUTH_CLAIMS set. The session is kept in an encrypted cookie.
#
#   mruby.handler: |
#     require "oidc.rb"
#     OIDC.new(issuer: "https://id.example.com", client_id: "wiki", client_secret: ENV["OIDC_CLIENT_SECRET"],
#              redirect_uri: "https://wiki.example.com/oidc/callback", secret: ENV["OIDC_COOKIE_SECRET"]) do |claims|
#       claims["email_verified"] == true && claims["email"].end_with?("@example.com")
#     end
#   proxy.reverse.url: http://127.0.0.1:9000/
class OIDC
  include H2O::Guard

  DEFAULTS = { issuer: nil, client_id: nil, client_secret: nil, redirect_uri: nil, secret: nil,
               scope: "openid email profile", parameters: {}, headers: {}, max_age: 12 * 3600, logout_path: nil,
               after_logout: nil }.freeze

  # The address to come back to has to fit in a cookie.
  MAX_TARGET_BYTES = 1024

  # The claims of the user, for a handler further down.
  def self.claims(env) = H2O::Identity.claims_in(env)

  def initialize(options, &policy)
    options = H2O::Options.with_defaults(options, DEFAULTS)
    @policy = policy or raise ArgumentError, "OIDC.new needs a block that decides who may enter: { |claims| ... }"
    @provider = Provider.new(options)
    env_keys = H2O::Identity.env_keys(options[:headers])
    @cookies = Cookies.new(options) { H2O::Identity.new(_1, env_keys) }
    @sessions = Sessions.new(@provider, @cookies, H2O::Options.seconds(:max_age, options[:max_age]))
    @origin, @callback_path = options[:redirect_uri].match(%r{\A(\w+://[^/?]+)([^?]*)}).captures
    @logout_path = options[:logout_path] || @callback_path.sub(%r{[^/]*\z}, "logout")
    return if @callback_path.size > 1 && @logout_path.to_s.start_with?("/") && @logout_path != @callback_path
    raise ArgumentError, "redirect_uri and logout_path each need a path of their own, such as /oidc/callback"
  end

  def call(env)
    case "#{env["SCRIPT_NAME"]}#{env["PATH_INFO"]}"
    when @callback_path then finish_login(env)
    when @logout_path then log_out(env)
    else guard(env)
    end
  end

  def guard_kind = H2O::Guard::LOGIN_CHECK

  private

  def guard(env)
    session, cookies = @sessions.resume(env)
    return start_login(env) unless session
    return text(503, "Your login cannot be confirmed now. Please try again", cookies) if session["stale"]

    admit(env, session[:identity], cookies)
  end

  def admit(env, identity, cookies)
    return text(403, "You are logged in, but may not see this", cookies) unless @policy.call(identity.claims, env)

    status, headers, body = identity.pass(env)
    # No shared cache may give this answer to others, least of all with the user's cookie.
    headers["vary"] = "cookie"
    headers.update("set-cookie" => cookies, "cache-control" => "no-store") if cookies.any?
    [status, headers, body]
  end

  def start_login(env)
    return text(401, "Please log in") unless navigation?(env)

    login = %w[state nonce verifier].to_h { [_1, SecureRandom.urlsafe_base64(32)] }
    target = env["REQUEST_URI"].b.gsub(/[^!-~]/n) { format("%%%02X", _1.ord) }
    login["target"] = target.bytesize <= MAX_TARGET_BYTES ? target : "#{env["SCRIPT_NAME"]}/"
    redirect(@provider.authorization_url(login), @cookies.keep_login(env, login))
  end

  # A script or an image cannot show a login page, and a form would lose its content on the way.
  def navigation?(env)
    %w[GET HEAD].include?(env["REQUEST_METHOD"]) && env.fetch("HTTP_SEC_FETCH_MODE", "navigate") == "navigate"
  end

  def finish_login(env)
    answer = env["QUERY_STRING"].ascii_only? ? URI.decode_www_form(env["QUERY_STRING"]).to_h : {}
    login = @cookies.login(env, answer["state"]) or return unknown_login(env)

    cookies = @sessions.start(env, @provider.redeem(answer, login))
    # The target starts with a slash, so the browser stays on our origin whatever else it holds.
    redirect(@origin + login["target"], [*cookies, @cookies.drop_login(login)])
  rescue Provider::Refused => e
    env["rack.errors"].puts "OIDC: a login failed: #{e.message}"
    text(403, "The login has failed", [@cookies.drop_login(login)])
  end

  # The back button leads here, and so does a tab whose login is older than those that the browser still holds.
  def unknown_login(env)
    return redirect("#{@origin}#{env["SCRIPT_NAME"]}/", []) if @cookies.session(env)

    text(400, "This login has expired, or began in another browser. Please start again")
  end

  def log_out(env)
    return text(403, "Another site cannot log you out") if env["HTTP_SEC_FETCH_SITE"] == "cross-site"

    session, cookies = @sessions.finish(env)
    url = @provider.logout_url(session&.fetch("id_token"))
    url ? redirect(url, cookies) : text(200, "You have logged out", cookies)
  end

  def redirect(url, cookies) = [303, { "location" => url, "cache-control" => "no-store", "set-cookie" => cookies }, []]

  def text(status, message, cookies = [])
    headers = { "content-type" => "text/plain", "cache-control" => "no-store", "set-cookie" => cookies }
    [status, headers, ["#{message}.\n"]]
  end
end
