# frozen_string_literal: true

JRuby::Util.load_ext("d2o.ruby.text.TextLibrary")

class Substitute
  # A Rack body that is edited as it is read.
  class Body
    def initialize(source, rules, compressed)
      @source = source
      @rules = rules
      @compressed = compressed
    end

    def each(&)
      return to_enum unless block_given?

      H2O::Native::Text.replace(@compressed ? H2O::Native::Text.to_enum(:inflate, @source) : @source, @rules, &)
    end

    def close = (@source.close if @source.respond_to?(:close))
  end
end
