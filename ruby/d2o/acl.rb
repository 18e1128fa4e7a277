# frozen_string_literal: true

module H2O
  module AccessRules
    # The app that acl returns. The first rule whose condition holds decides; without one, the request goes on.
    class List
      include Guard

      Rule = Struct.new(:app, :condition, :goes_on)
      REFUSALS = [401, 403].freeze

      # As between the handlers of a path.
      ACCUMULATING = %w[set-cookie link vary via server-timing www-authenticate content-security-policy
                        content-security-policy-report-only].freeze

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
        passed = {}
        @rules.each do |rule|
          next unless rule.condition.nil? || request.instance_eval(&rule.condition)
          break if request.too_early?

          response = rule.app.call(env)
          return with_headers(passed, response) unless rule.goes_on && declined?(response)

          passed = merge(passed, request.take_variables(response[1]))
        end
        [request.too_early? ? 425 : 399, passed, []]
      end

      def allow(&) = respond(399, &)

      def deny(&) = respond(403, {}, ["Forbidden"], &)

      def redirect(location, status = 302, &) = respond(status, { "location" => location }, &)

      def respond(status, headers = {}, body = [], &)
        @refuses ||= REFUSALS.include?(status)
        use(->(_) { [status, headers.dup, body] }, &)
      end

      # The app's answer is final, even if it passes the request on.
      def use(app, &condition) = add("use", Rule.new(app, condition, false))

      # If the app passes the request on, the next rule is tried.
      def check(app, &condition) = add("check", Rule.new(app, condition, true))

      # Rules that only redirect or route are no guard, and may stand anywhere.
      def guard_kind
        kinds = @rules.map { Guard.kind_of_app(_1.app) }
        ([Guard::PASSWORD_CHECK, Guard::LOGIN_CHECK] & kinds).first || (@refuses ? Guard::ACCESS_RULES : Guard::NONE)
      end

      private

      def add(name, rule)
        raise ArgumentError, "#{name} needs a Rack app, got #{rule.app.inspect}" unless rule.app.respond_to?(:call)
        if (last = @rules.last) && last.condition.nil? && !last.goes_on
          raise ArgumentError, "no request can reach this rule, as the one before it has no condition and decides " \
                               "them all; to go on after an app has let a request pass, write check(app) for use(app)"
        end

        @rules << rule
        self
      end

      def declined?(response) = response.is_a?(Array) && response[0].to_i == 399

      def with_headers(earlier, response)
        return response if earlier.empty?

        status, headers, body = response.is_a?(Array) ? response : response.join
        [status, merge(earlier, headers), body]
      end

      def merge(earlier, later)
        later.each_with_object(earlier.dup) do |(name, value), all|
          name = name.to_s.downcase
          all[name] = ACCUMULATING.include?(name) ? [*all[name], *value] : value
        end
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

      def user_agent = @env["HTTP_USER_AGENT"].to_s

      def variable(name) = @env[name.to_s].to_s

      def user = variable("REMOTE_USER")

      # Shows later rules the variables that a check has set, and returns its headers.
      def take_variables(headers)
        headers.each do |name, value|
          variable = name.to_s[/\Ax-fallthru-set-(.+)/i, 1]
          @env[variable.upcase.tr("-", "_")] = value.to_s if variable
        end
      end

      # TLS early data can be replayed from any address (RFC 8470).
      def too_early? = @asked_for_address && @env.key?("HTTP_EARLY_DATA")
    end
  end
end
