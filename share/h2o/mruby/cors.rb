# frozen_string_literal: true

# Lets the pages of other origins read the responses of this path, its errors included. It answers preflights itself,
# and they carry no credentials, so put it before any login check.
#
#   mruby.handler: |
#     require "cors.rb"
#     CORS.new(origins: ["https://shop.example.com", "https://*.example.org"], credentials: true)
#   proxy.reverse.url: http://127.0.0.1:9000/
class CORS
  DEFAULTS = { origins: nil, methods: %w[GET HEAD POST PUT PATCH DELETE], headers: :any, expose: [],
               credentials: false, max_age: 600 }.freeze

  ORIGIN = %r{\A([a-z][a-z\d+.-]*)://(\*\.)?([a-z\d_-]+(?:\.[a-z\d_-]+)*|\[[\h:]+\])(:\d{1,5})?\z}
  DEFAULT_PORTS = { "http" => ":80", "https" => ":443" }.freeze
  TOKEN = /\A[\w!\#$%&'+.^`|~-]+\z/
  PREFLIGHT_VARY = "origin, access-control-request-method, access-control-request-headers"

  def initialize(options)
    options = H2O::Options.with_defaults(options, DEFAULTS)
    @credentials = H2O::Options.boolean(:credentials, options[:credentials])
    @origins = origin_pattern(options[:origins])
    @methods = tokens(:methods, options[:methods]).map(&:upcase)
    @headers = tokens(:headers, options[:headers]).map(&:downcase) unless options[:headers] == :any
    @expose = tokens(:expose, options[:expose]).join(", ")
    @max_age = H2O::Options.integer(:max_age, options[:max_age], 0..).to_s
  end

  def call(env)
    origin, verb = env.values_at("HTTP_ORIGIN", "HTTP_ACCESS_CONTROL_REQUEST_METHOD")
    if origin && verb && env["REQUEST_METHOD"] == "OPTIONS"
      return preflight(origin, verb, env["HTTP_ACCESS_CONTROL_REQUEST_HEADERS"].to_s.b.downcase.scan(/[^,\s]+/))
    end

    headers = allowed?(origin) ? permission(origin, "access-control-expose-headers" => @expose) : {}
    # Even an answer without permission depends on the origin, and a cache must not give it to one that has it.
    headers["vary"] = "origin" if @origins
    [399, headers, []]
  end

  private

  def preflight(origin, verb, names)
    refusal = refusal_of(origin, verb, names)
    return [403, { "content-type" => "text/plain", "vary" => PREFLIGHT_VARY }, ["#{refusal}\n"]] if refusal

    headers = { "access-control-allow-methods" => @methods.join(", "), "access-control-max-age" => @max_age,
                "access-control-allow-headers" => names.join(", "), "vary" => PREFLIGHT_VARY }
    [204, permission(origin, headers), []]
  end

  def refusal_of(origin, verb, names)
    return "This origin is not allowed" unless allowed?(origin)
    return "This method is not allowed" unless @methods.include?(verb)
    "One of these headers is not allowed" unless names.all? { @headers ? @headers.include?(_1) : TOKEN.match?(_1) }
  end

  def allowed?(origin) = @origins.nil? || (origin&.ascii_only? && @origins.match?(origin))

  def permission(origin, headers)
    headers["access-control-allow-origin"] = @origins ? origin : "*"
    headers["access-control-allow-credentials"] = "true" if @credentials
    headers.reject { |_, value| value.empty? }
  end

  # Nil if every origin is allowed. A Regexp must match the whole origin, or shop.example.com.evil.test would do.
  def origin_pattern(given)
    origins = Array(given)
    raise ArgumentError, 'origins must list an origin, such as "https://example.com"' if origins.empty?
    return /\A#{Regexp.union(origins.map { pattern_of(_1) })}\z/ unless origins.include?("*")
    raise ArgumentError, 'origins cannot be "*" with credentials: any site could then act as your user' if @credentials
  end

  def pattern_of(origin)
    return origin if origin.is_a?(Regexp)
    scheme, wildcard, host, port = ORIGIN.match(origin.to_s.downcase.delete_suffix("/"))&.captures
    raise ArgumentError, %(origins must be like "https://example.com:8443", got #{origin.inspect}) unless scheme

    port = nil if port == DEFAULT_PORTS[scheme] # Browsers leave it out.
    %r{#{Regexp.escape(scheme)}://#{"(?:[a-z0-9_-]+\\.)+" if wildcard}#{Regexp.escape(host)}#{port}}
  end

  def tokens(name, value)
    Array(value).each do |token|
      next if token.is_a?(String) && TOKEN.match?(token)
      raise ArgumentError, "#{name} must list names, got #{token.inspect}"
    end
  end
end
