# frozen_string_literal: true

JRuby::Util.load_ext("d2o.ruby.telemetry.MetricsLibrary")

module H2O
  # A script's own metrics, which all event loops share. docs/metrics.md describes them.
  module Metrics
    NONE = {}.freeze
    private_constant :NONE

    # What all kinds have: a name, and labels.
    class Metric
      NAME = /\A[a-zA-Z_]\w{0,127}\z/
      DEFAULTS = { help: nil, labels: [] }.freeze

      def initialize(type, name, options)
        @name = name
        @labels = label_names(options[:labels])
        help = options[:help].to_s.empty? ? name : options[:help]
        @family = Native::Family.declare(type, name, help, @labels, options[:buckets] || [])
      end

      private

      def label_names(labels)
        names = Array(labels).map(&:to_sym)
        wrong = names.find { !NAME.match?(_1) || _1.start_with?("__") || %i[le quantile].include?(_1) }
        raise ArgumentError, "#{wrong.inspect} cannot be the name of a label" if wrong
        raise ArgumentError, "#{@name} needs at most 10 labels, all different" if names.size > 10 || names.uniq!

        names.sort.freeze
      end

      def values(labels)
        return labels.values_at(*@labels) if labels.size == @labels.size && @labels.all? { labels.key?(_1) }

        raise ArgumentError, "#{@name} has the labels #{@labels.inspect}, got #{labels.keys.inspect}"
      end

      def finite(number)
        return number if number.is_a?(Numeric) && number.real? && number.to_f.finite?

        raise ArgumentError, "#{@name} takes a finite number, got #{number.inspect}"
      end
    end

    # A number that only grows.
    class Counter < Metric
      def initialize(name, options)
        super("counter", name, Options.with_defaults(options, DEFAULTS))
        # Prometheus sees no increase in a series that first appears with 1.
        increment(0) if @labels.empty?
      end

      def increment(amount = 1, **labels)
        raise ArgumentError, "the counter #{@name} cannot fall; use a gauge" if finite(amount).negative?

        @family.add(values(labels), amount)
      end

      def value(**labels) = @family.value(values(labels))
    end

    # A number that rises and falls.
    class Gauge < Metric
      def initialize(name, options) = super("gauge", name, Options.with_defaults(options, DEFAULTS))

      def set(value, **labels) = @family.set(values(labels), finite(value))
      def increment(amount = 1, **labels) = @family.add(values(labels), finite(amount))
      def decrement(amount = 1, **labels) = @family.add(values(labels), -finite(amount))
      def value(**labels) = @family.value(values(labels))
    end

    # Counts values in buckets, from which Prometheus estimates percentiles.
    class Histogram < Metric
      def initialize(name, options)
        options = Options.with_defaults(options, DEFAULTS.merge(buckets: nil))
        unless options[:buckets].nil? || rising?(options[:buckets])
          raise ArgumentError, "buckets must be 1 to 50 finite, rising numbers, got #{options[:buckets].inspect}"
        end

        super("histogram", name, options)
      end

      def observe(value, **labels) = @family.observe(values(labels), finite(value))

      # Observes the seconds that the block takes, also if it raises. Returns its value.
      def time(**labels)
        series = values(labels)
        began = Process.clock_gettime(Process::CLOCK_MONOTONIC)
        yield
      ensure
        @family.observe(series, Process.clock_gettime(Process::CLOCK_MONOTONIC) - began) if began
      end

      private

      def rising?(bounds)
        bounds.is_a?(Array) && bounds.size.between?(1, 50) && bounds.all? { _1.is_a?(Numeric) && _1.to_f.finite? } &&
          bounds.each_cons(2).all? { |lower, upper| lower.to_f < upper.to_f }
      end
    end

    # Each change replaces the Hash, as the Fibers of a rack.app run side by side.
    @declared = NONE

    class << self
      # Each declares a metric. With the name alone, it also finds one that was declared with options.
      def counter(name, options = NONE) = metric(Counter, name, options)
      def gauge(name, options = NONE) = metric(Gauge, name, options)
      def histogram(name, options = NONE) = metric(Histogram, name, options)

      private

      def metric(kind, name, options)
        known, its_options = @declared[name]
        return known if known.is_a?(kind) && (options == NONE || options == its_options)

        kind.new(checked_name(kind, name.to_s), options).tap { @declared = @declared.merge(name => [_1, options]) }
      end

      def checked_name(kind, name)
        raise ArgumentError, "#{name.inspect} cannot be the name of a metric" unless Metric::NAME.match?(name)

        base = kind == Counter ? name.delete_suffix("_total") : name
        reserved = "#{base}_"[/\A(d2o|jvm|process)?_/] || base[/_(total|count|sum|bucket|created|info)\z/]
        raise ArgumentError, "#{name} cannot be the name of this metric, as #{reserved} is reserved" if reserved

        kind == Counter ? "#{base}_total" : base
      end
    end
  end
end
