# frozen_string_literal: true

module H2O
  # Loaded with the json library's generator.
  module Native
    # MRI and mruby take a binary String that holds UTF-8, as unpack and Rack give them. JRuby's generator refuses most.
    module JSONOfBinary
      def self.retrying(value)
        yield value
      rescue ::JSON::GeneratorError => e
        raise unless utf8?(e.invalid_object)

        yield as_text(value, 100)
      end

      def self.utf8?(value)
        value.is_a?(String) && value.encoding == Encoding::BINARY && value.dup.force_encoding("UTF-8").valid_encoding?
      end

      # Stops at the generator's own limit on nesting, since a value may contain itself.
      def self.as_text(value, depth)
        raise ::JSON::NestingError, "nesting is too deep" if depth.negative?

        case value
        when Array then value.map { as_text(_1, depth - 1) }
        when Hash then value.to_h { |key, item| [as_text(key, depth - 1), as_text(item, depth - 1)] }
        else utf8?(value) ? value.dup.force_encoding("UTF-8") : value
        end
      end

      # What has been written to an IO cannot be taken back.
      module Generate
        def generate(value, options, io) = io ? super : JSONOfBinary.retrying(value) { super(_1, options, io) }
      end

      # The generator's own to_json, for a String, an Array or a Hash.
      module ToJson
        def to_json(*args) = JSONOfBinary.retrying(self) { _1.equal?(self) ? super(*args) : _1.to_json(*args) }
      end
    end

    generator = ::JSON::Ext::Generator
    patch generator::State.singleton_class, JSONOfBinary::Generate
    %i[String Array Hash].each { patch generator::GeneratorMethods.const_get(_1), JSONOfBinary::ToJson }
  end
end
