# frozen_string_literal: true

module H2O
  # Marks an app that only keeps some clients from the handlers after it, so that the server can check where it stands.
  # Its guard_kind is one of the constants.
  module Guard
    NONE = "NONE"
    ACCESS_RULES = "ACCESS_RULES"
    PASSWORD_CHECK = "PASSWORD_CHECK"
    LOGIN_CHECK = "LOGIN_CHECK"

    # A subclass with a call of its own may well serve the content itself.
    def self.kind_of_app(app)
      return NONE unless self === app && app.method(:call).owner.method_defined?(:guard_kind, false) # rubocop:disable Style/CaseEquality

      app.guard_kind
    end
  end
end
