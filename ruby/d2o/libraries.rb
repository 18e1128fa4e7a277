# frozen_string_literal: true

# The libraries that scripts use without a require. Each loads at its first use.
module H2O
  autoload :AccessRules, "d2o/acl"
  autoload :Cache, "d2o/cache"
  autoload :Metrics, "d2o/metrics"
  autoload :Options, "d2o/options"
  autoload :Redis, "d2o/redis"
  autoload :Span, "d2o/span"
  autoload :Store, "d2o/store"
  autoload :Timer, "d2o/timer"
  autoload :Upstream, "d2o/upstream"

  def self.every(...) = Timer.every(...)
  def self.trace(name, &) = Span.around(name, &)

  # Gives every object the method acl. A constant in here would be mistaken for a script's own of that name.
  module ACL
    private

    def acl(&) = AccessRules::List.for_handler(&)
  end
end

Object.include H2O::ACL
