# frozen_string_literal: true

require "json"

module H2O
  # Who a client has proved to be, in the forms that the handlers after a login check get it.
  class Identity
    # These frame or route a request, so no claim may go into them.
    RESERVED_HEADERS = %w[host connection content-length content-type keep-alive te trailer transfer-encoding upgrade
                          version].freeze

    # What a header cannot hold, or would lose. In a list, a comma would also make two items of one.
    UNSAFE = /[\x00-\x1f\x7f]|\A | \z/n
    UNSAFE_IN_LIST = Regexp.union(UNSAFE, ",")

    class << self
      # Checks an option such as { "x-user" => "sub" }, and returns it by the keys of env.
      def env_keys(headers)
        raise ArgumentError, "headers must map headers to claims, got #{headers.inspect}" unless headers.is_a?(Hash)
        headers.to_h do |name, claim|
          usable = name.to_s.match?(/\A[a-z\d-]+\z/i) && !RESERVED_HEADERS.include?(name.to_s.downcase)
          raise ArgumentError, "headers cannot set #{name.inspect}" unless usable
          ["HTTP_#{name.to_s.upcase.tr("-", "_")}".freeze, Options.strings("headers[#{name.inspect}]", claim)]
        end
      end

      # The claims that a check earlier in the chain has accepted, or nil.
      def claims_in(env) = env["AUTH_CLAIMS"] && JSON.parse(env["AUTH_CLAIMS"])
    end

    attr_reader :claims

    def initialize(claims, env_keys)
      @claims = claims
      @headers = env_keys.transform_values { |path| header_value(claim_at(path))&.freeze }
      @variables = { "x-fallthru-set-remote-user" => header_value(claims["sub"]).to_s,
                     "x-fallthru-set-auth-claims" => JSON.generate(claims) }.each_value(&:freeze)
    end

    # Replaces the client's own headers in env, and returns the response that passes the request on.
    def pass(env)
      @headers.each do |key, value|
        env.delete(key)
        env[key] = value if value
      end
      [399, @variables.dup, []]
    end

    private

    def claim_at(path) = path.reduce(claims) { |value, name| value[name] if value.is_a?(Hash) }

    def header_value(claim)
      return claim.map { escape(_1, UNSAFE_IN_LIST) }.join(",") if claim.is_a?(Array)
      escape(claim, UNSAFE) unless claim.nil?
    end

    def escape(value, unsafe)
      text = value.is_a?(String) ? value : JSON.generate(value)
      text.b.gsub(unsafe) { format("%%%02X", _1.ord) }.force_encoding(Encoding::UTF_8)
    end
  end
end
