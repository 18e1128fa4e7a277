# frozen_string_literal: true

JRuby::Util.load_ext("d2o.ruby.esi.EsiMiddleware")

# Edge-side includes (ESI 1.0) around any Rack app. Includes are fetched side by side, and the page streams in
# document order. Templates are scanned and pages assembled outside Ruby, in the base class, which has +call+.
#
#   mruby.handler: |
#     require "esi.rb"
#     ESI.new(H2O.next, hosts: ["fragments.example.com"])
#   proxy.reverse.url: http://127.0.0.1:9000/
class ESI < H2O::Native::ESI
  DEFAULTS = {
    types: %w[text/html application/xhtml+xml], require_control: false, cookies: false, hosts: [], credentials: [],
    timeout: 10, max_depth: 5, max_includes: 100, max_fragment_bytes: 1 << 20, max_page_bytes: 16 << 20
  }.freeze

  # Drops the cached copies of a path and query on every host. It may be given as a URL. Without one, drops all.
  def self.purge(source = nil)
    return H2O::Cache.purge(prefix: "/") unless source

    target = source.sub(%r{\A[a-z]+://[^/?]*}i, "")
    H2O::Cache.purge(url: target.start_with?("/") ? target : "/#{target}")
  end

  def initialize(app, options = {})
    raise ArgumentError, "ESI.new needs a Rack app, such as H2O.next" unless app.respond_to?(:call)
    options.each { |name, value| check(name, value) }
    super(app, DEFAULTS.merge(options))
  end

  private

  def check(name, value)
    raise ArgumentError, "unknown option #{name.inspect}; expected one of #{DEFAULTS.keys}" unless DEFAULTS.key?(name)
    case DEFAULTS[name]
    when Array then raise ArgumentError, "#{name} must be an Array, got #{value.inspect}" unless value.is_a?(Array)
    when Numeric
      positive = value.is_a?(Numeric) && value.positive?
      raise ArgumentError, "#{name} must be positive, got #{value.inspect}" unless positive
    end
  end
end
