# frozen_string_literal: true

module H2O
  # Checks the one Hash of options that an API takes.
  module Options
    class << self
      # The options, with the defaults filled in. The defaults name every option that there is.
      def with_defaults(options, defaults)
        raise ArgumentError, "expected a Hash of options, got #{options.inspect}" unless options.is_a?(Hash)

        merged = defaults.merge(options)
        return merged if merged.size == defaults.size

        unknown = (options.keys - defaults.keys).first
        raise ArgumentError, "unknown option #{unknown.inspect}; expected #{defaults.keys.map(&:inspect).join(", ")}"
      end

      def seconds(name, value)
        return value if value.is_a?(Numeric) && value.positive?

        raise ArgumentError, "#{name} must be a positive number of seconds, got #{value.inspect}"
      end

      def integer(name, value, range)
        return value if value.is_a?(Integer) && range.cover?(value)

        bounds = range.end ? "from #{range.begin} to #{range.end}" : "of at least #{range.begin}"
        raise ArgumentError, "#{name} must be an Integer #{bounds}, got #{value.inspect}"
      end

      def boolean(name, value) = one_of(name, value, [true, false])

      def one_of(name, value, choices)
        return value if choices.include?(value)

        raise ArgumentError, "#{name} must be one of #{choices.map(&:inspect).join(", ")}, got #{value.inspect}"
      end

      def string(name, value)
        return value if value.is_a?(String) && !value.empty?

        raise ArgumentError, "#{name} must be a String that is not empty, got #{value.inspect}"
      end

      # One String or several, as an Array.
      def strings(name, value)
        return value.map { string("each of #{name}", _1) } if value.is_a?(Array) && !value.empty?

        [string(name, value)]
      end

      def url(name, value)
        return value if value.is_a?(String) && value.match?(%r{\Ahttps?://[!-~&&[^/?#]][!-~&&[^#]]*\z})

        raise ArgumentError, "#{name} must be an http or https URL, got #{value.inspect}"
      end

      # As a quoted string for a header (RFC 9110, 5.6.4).
      def quoted(name, value)
        text = value.to_s
        raise ArgumentError, "#{name} must be one line of text, got #{value.inspect}" if text.match?(/[[:cntrl:]]/)

        %("#{text.gsub(/["\\]/) { "\\#{_1}" }}")
      end
    end
  end
end
