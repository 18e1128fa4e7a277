# frozen_string_literal: true

require "d2o/identity"
require "d2o/token_verifier"

# Passes on the requests whose bearer token is a valid JSON Web Token, with REMOTE_USER and AUTH_CLAIMS set. A block
# may refuse some of them by their claims.
#
#   mruby.handler: |
#     require "jwt_auth.rb"
#     JWTAuth.new(jwks: "https://id.example.com/jwks", issuer: "https://id.example.com", audience: "shop",
#                 headers: { "x-user" => "sub" })
#   proxy.reverse.url: http://127.0.0.1:9000/
class JWTAuth
  include H2O::Guard

  DEFAULTS = { jwks: nil, key: nil, secret: nil, algorithm: nil, issuer: nil, audience: nil, headers: {}, leeway: 30,
               realm: "api" }.freeze
  ALGORITHMS = %w[RS256 RS384 RS512 PS256 PS384 PS512 ES256 ES384 ES512 EdDSA HS256 HS384 HS512].freeze
  SCHEME = "Bearer "

  # The claims of the request's token, for a handler further down.
  def self.claims(env) = H2O::Identity.claims_in(env)

  def initialize(options, &policy)
    options = H2O::Options.with_defaults(options, DEFAULTS)
    env_keys = H2O::Identity.env_keys(options[:headers])
    rules = { issuers: parties(:issuer, options), audiences: parties(:audience, options),
              leeway: H2O::Options.integer(:leeway, options[:leeway], 0..3600) }
    @verifier = H2O::TokenVerifier.new(keys(options), **rules) { H2O::Identity.new(_1, env_keys) }
    @challenge = "Bearer realm=#{H2O::Options.quoted(:realm, options[:realm])}"
    @policy = policy
  end

  def call(env)
    token = bearer_token(env["HTTP_AUTHORIZATION"]) or return refuse(401, "A bearer token is needed")
    identity = @verifier.verify(token)
    return identity.pass(env) if @policy.nil? || @policy.call(identity.claims, env)

    refuse(403, "The token does not allow this request", "insufficient_scope")
  rescue H2O::TokenVerifier::Invalid => e
    refuse(401, e.message, "invalid_token")
  end

  def guard_kind = H2O::Guard::LOGIN_CHECK

  private

  def keys(options)
    algorithm = options[:algorithm] && H2O::Options.one_of(:algorithm, options[:algorithm], ALGORITHMS)
    given = options.slice(:jwks, :key, :secret).compact
    raise ArgumentError, "exactly one of jwks, key and secret is needed, got #{given.keys}" unless given.size == 1
    return H2O::TokenVerifier.keys_at(H2O::Options.url(:jwks, given[:jwks]), algorithm) if given[:jwks]

    fixed_key(*given.first, algorithm)
  end

  def fixed_key(name, text, algorithm)
    raise ArgumentError, "expected a String, got a #{text.class}" unless text.is_a?(String)
    name == :key ? H2O::TokenVerifier.key(text, algorithm) : H2O::TokenVerifier.secret(text, algorithm)
  rescue ArgumentError => e
    raise ArgumentError, "#{name} cannot be used: #{e.message}"
  end

  # Leaving a check out takes a word, so that a nil from an unset variable cannot do it.
  def parties(name, options)
    raise ArgumentError, "#{name} is needed; to accept every #{name}, give :any" if options[name].nil?
    H2O::Options.strings(name, options[name]) unless options[name] == :any
  end

  def bearer_token(header)
    header.byteslice(SCHEME.size..).lstrip if header&.byteslice(0, SCHEME.size)&.casecmp(SCHEME)&.zero?
  end

  # A request without a token gets no error code (RFC 6750, 3.1).
  def refuse(status, reason, error = nil)
    challenge = error ? %(#{@challenge}, error="#{error}", error_description="#{reason}") : @challenge
    [status, { "content-type" => "text/plain", "www-authenticate" => challenge }, ["#{reason}\n"]]
  end
end
