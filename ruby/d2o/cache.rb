# frozen_string_literal: true

JRuby::Util.load_ext("d2o.ruby.cache.CacheLibrary")

module H2O
  # The HTTP cache that the proxy, FastCGI, includes and http_request share. docs/cache.md describes it.
  module Cache
    PURGING = { url: nil, prefix: nil, tag: nil, soft: false }.freeze
    private_constant :PURGING

    # Drops the responses with this url:, prefix: or tag:, or with soft: true marks them stale.
    # Each may be an Array. Returns how many this server had.
    def self.purge(options)
      options = Options.with_defaults(options, PURGING)
      given = options.except(:soft).compact
      raise ArgumentError, "give one of url:, prefix: and tag:" unless given.size == 1

      kind, values = given.first
      Array(values).sum { |value| Native::Cache.purge(kind.name.upcase, value.to_s, options[:soft]) }
    end
  end
end
