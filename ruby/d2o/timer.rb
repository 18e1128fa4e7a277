# frozen_string_literal: true

JRuby::Util.load_ext("d2o.ruby.timer.TimerLibrary")

module H2O
  # What is behind H2O.every. docs/waiting.md describes it.
  module Timer
    DEFAULTS = { immediately: false }.freeze
    private_constant :DEFAULTS

    def self.every(seconds, options = {}, &block)
      raise ArgumentError, "H2O.every needs a block" unless block

      immediately = Options.with_defaults(options, DEFAULTS)[:immediately]
      Native::Timers.add(Options.seconds("the interval", seconds), immediately, block)
    end
  end
end
