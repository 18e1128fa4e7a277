# frozen_string_literal: true

module H2O
  module ACL
    # The app that acl returns. The first rule whose condition holds decides; without one, the request goes on.
    class Rules
      include Guard

      Rule = Struct.new(:app, :condition)
      REFUSALS = [401, 403].freeze

      # A second acl, or one that is not the handler's value, would silently protect nothing. So both are errors.
      def self.for_handler(&)
        context = ConfigurationContext.instance
        raise "acl can be called only once for each handler configuration" if context.get_value(:acl_handler)

        new(&).tap do |rules|
          context.set_value(:acl_handler, rules)
          context.add_post_handler_generation_hook(
            ->(app) { raise "acl configuration is ignored" unless app.equal?(rules) }
          )
        end
      end

      def initialize(&)
        raise ArgumentError, "acl needs a block" unless block_given?

        @rules = []
        @refuses = false
        instance_eval(&)
      end

      def call(env)
        request = Request.new(env)
        rule = @rules.find { |each| each.condition.nil? || request.instance_eval(&each.condition) }
        return [425, {}, []] if request.too_early?

        rule ? rule.app.call(env) : [399, {}, []]
      end

      def allow(&) = respond(399, &)

      def deny(&) = respond(403, {}, ["Forbidden"], &)

      def redirect(location, status = 302, &) = respond(status, { "location" => location }, &)

      def respond(status, headers = {}, body = [], &)
        @refuses ||= REFUSALS.include?(status)
        use(->(_) { [status, headers.dup, body] }, &)
      end

      def use(app, &condition)
        raise ArgumentError, "use needs an app that responds to call, got #{app.inspect}" unless app.respond_to?(:call)

        @rules << Rule.new(app, condition)
        self
      end

      # Rules that only redirect or route are no guard, and may stand anywhere.
      def guard_kind
        kinds = @rules.map { Guard.kind_of_app(_1.app) }
        return Guard::PASSWORD_CHECK if kinds.include?(Guard::PASSWORD_CHECK)

        @refuses ? Guard::ACCESS_RULES : Guard::NONE
      end
    end

    # What a condition can ask. Every answer is a String, and empty if there is none.
    class Request
      UNPREFIXED = %w[CONTENT_TYPE CONTENT_LENGTH].freeze

      def initialize(env)
        @env = env
        @asked_for_address = false
      end

      def addr(forwarded = true) # rubocop:disable Style/OptionalBooleanParameter
        @asked_for_address = true
        forwarded ? H2O.client_address(@env) : @env["REMOTE_ADDR"].to_s
      end

      # As file.dir resolves it, so that no other spelling of a path gets past a rule.
      def path = H2O.normalize_path(@env["PATH_INFO"])

      # In capitals, as many frameworks act on "delete" as they do on "DELETE".
      def method = @env["REQUEST_METHOD"].to_s.upcase

      def header(name)
        key = name.to_s.upcase.tr("-", "_")
        @env[UNPREFIXED.include?(key) ? key : "HTTP_#{key}"].to_s
      end

      def user_agent = header("user-agent")

      # TLS early data can be replayed from any address (RFC 8470).
      def too_early? = @asked_for_address && @env.key?("HTTP_EARLY_DATA")
    end
  end
end
