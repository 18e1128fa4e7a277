# frozen_string_literal: true

module H2O
  # Loaded with the json library.
  module Native
    # The options of JSON.generate in H2O 2.2.
    module JSONPrettyPrint
      def generate(value, options = nil)
        return super unless options.is_a?(Hash) && options[:pretty_print]

        indent = " " * (options[:indent_with] || 2)
        pretty_generate(value, options.except(:pretty_print, :indent_with).merge(indent:))
      end
    end
    patch ::JSON.singleton_class, JSONPrettyPrint
  end
end
