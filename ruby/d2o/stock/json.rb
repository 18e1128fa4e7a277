# frozen_string_literal: true

module H2O
  # Loaded with the json library's parser.
  module Native
    # Text can also reach the parser in parts, compressed, or from a socket, so it asks for room itself.
    module JSONBound
      def parse(source)
        Native.await_room_for_json(source)
        super
      end
    end
    patch ::JSON::Ext::ParserConfig, JSONBound if defined?(::JSON::Ext::ParserConfig)
  end
end
