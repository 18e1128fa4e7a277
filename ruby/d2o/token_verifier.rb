# frozen_string_literal: true

require "json"
require "d2o/remote_document"

JRuby::Util.load_ext("d2o.ruby.auth.JoseLibrary")

module H2O
  # Checks the signature of a JSON Web Token, and who made it, for whom, and for how long (RFC 7519, 7.2).
  class TokenVerifier
    # Its message never quotes the token, so it may be shown to the client.
    class Invalid < StandardError; end

    MAX_TOKEN_BYTES = 16 * 1024

    FixedKeys = Struct.new(:value) { alias_method :latest, :value }
    Verified = Struct.new(:value, :expires_at)

    class << self
      def keys_at(url, algorithm = nil)
        RemoteDocument.new(url) do |text|
          Native::KeySet.from_jwks(text, algorithm) { $stderr.puts "#{url}: #{_1}" } # rubocop:disable Style/StderrPuts
        end
      end

      def key(text, algorithm = nil) = FixedKeys.new(Native::KeySet.from_key(text, algorithm))

      def secret(bytes, algorithm = nil) = FixedKeys.new(Native::KeySet.from_secret(bytes, algorithm))
    end

    # issuers and audiences are Arrays, or nil for any. A block makes what verify returns from the claims, once for
    # each token.
    def initialize(keys, issuers:, audiences:, leeway:, &reader)
      @keys = keys
      @issuers = issuers
      @audiences = audiences
      @leeway = leeway
      @reader = reader || :itself.to_proc
    end

    # Returns the claims, or raises Invalid. A token that no known key has signed may be from a new one.
    def verify(token)
      raise Invalid, "The token is too long" if token.bytesize > MAX_TOKEN_BYTES
      verified = verify_with(@keys.value, token) || verify_with(@keys.latest, token)
      raise Invalid, "The token is not signed by a known key" unless verified
      raise Invalid, "The token has expired" if now >= verified.expires_at
      verified.value
    end

    private

    def verify_with(keys, token)
      keys.verify(token) do |payload|
        claims = parse(payload)
        check_parties(claims)
        check_times(claims["exp"], claims.fetch("nbf", 0))
        Verified.new(@reader.call(claims), claims["exp"] + @leeway)
      end
    end

    def parse(payload)
      claims = JSON.parse(payload, freeze: true)
      claims.is_a?(Hash) ? claims : raise(Invalid, "The claims of the token are malformed")
    rescue JSON::JSONError, EncodingError
      raise Invalid, "The claims of the token are malformed"
    end

    def check_parties(claims)
      raise Invalid, "The token is from another issuer" if @issuers && !@issuers.include?(claims["iss"])
      raise Invalid, "The token is for another audience" if @audiences && !@audiences.intersect?([*claims["aud"]])
    end

    def check_times(expiry, start)
      raise Invalid, "The token has no expiry time" unless expiry.is_a?(Numeric)
      raise Invalid, "The token is not valid yet" unless start.is_a?(Numeric) && now + @leeway >= start
    end

    def now = Process.clock_gettime(Process::CLOCK_REALTIME)
  end
end
