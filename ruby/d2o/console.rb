# frozen_string_literal: true

require "jruby"

console = Java::D2oRubyRuntime::Console.new(JRuby.runtime, Java::D2oCli::SpecCommand.dialect)
at_exit { console.close }

require "irb"
require "d2o/spec"

module H2O
  module Native
    # `d2o irb`. Each line runs on a Fiber, as a handler would, and the loop stays free while the prompt waits.
    module Console
      def self.start
        Spec::Stubs.current = Spec::Stubs.new.tap { _1.allow_upstream(//) }
        TOPLEVEL_BINDING.receiver.extend Spec::Helper
        IRB::WorkSpace.prepend self
        IRB.start("d2o")
      end

      def evaluate(*)
        outcome = Queue.new
        fiber_thread = nil
        task do
          fiber_thread = Thread.current
          outcome << [super]
        rescue Exception => e # rubocop:disable Lint/RescueException
          outcome << e
        ensure
          fiber_thread = nil
          outcome.close
        end
        result = outcome.pop
        result.is_a?(Exception) ? raise(result) : result&.first
      rescue IRB::Abort => e
        fiber_thread&.raise(e)
        raise
      end
    end
  end
end
