# frozen_string_literal: true

module H2O
  # Child processes are waited for on the Fiber itself, so $? is set there and no thread is taken.
  module Native
    def self.waits_for_child?(flags) = fiber? && flags.to_i.nobits?(Process::WNOHANG)

    # For a child whose pid the script never saw: if the wait is cut short, nobody else would reap it.
    def self.reap(pid)
      reaped = Process.wait(pid)
    rescue Errno::ECHILD
      reaped = pid
    ensure
      Process.detach(pid) unless reaped
    end

    # Process.wait and its relatives.
    module ChildWaits
      %i[wait waitpid wait2 waitpid2].each do |name|
        define_method(name) do |pid = -1, flags = 0|
          return super(pid, flags.to_i) unless Native.waits_for_child?(flags)
          Native.poll("a child process") { super(pid, flags.to_i | Process::WNOHANG) }
        end
      end

      def waitall
        return super unless Native.fiber?
        children = []
        loop { children << wait2 }
      rescue Errno::ECHILD
        children
      end
    end
    patch Process.singleton_class, ChildWaits

    # Process::Status.wait, which gives the pid 0 while the child runs.
    module StatusWait
      def wait(pid = -1, flags = 0)
        return super(pid, flags.to_i) unless Native.waits_for_child?(flags)
        Native.poll("a child process") do
          status = super(pid, flags.to_i | Process::WNOHANG)
          status unless status.nil? || status.pid.zero?
        end
      end
    end
    patch Process::Status.singleton_class, StatusWait

    # A pipe from IO.popen, which waits for its child once it is closed.
    module ChildPipe
      %i[close close_read close_write].each do |name|
        define_method(name) do
          return super() if closed?
          child = pid
          begin
            super()
          ensure
            ChildPipe.finish(child, @interrupted) if closed?
          end
        end
      end

      def pid = closed? ? super : @child

      def self.adopt(pipe)
        pipe.instance_variable_set(:@child, pipe.pid)
        Native.disown(pipe).extend(self)
      end

      def self.finish(child, interrupted) = interrupted ? Process.detach(child) : Native.reap(child)
    end

    # IO.popen.
    module Popen
      ruby2_keywords def popen(*args)
        pipe = ChildPipe.adopt(super(*Inheritance.restrict(args), &nil))
        return pipe unless block_given?
        begin
          yield pipe
        rescue Exception # rubocop:disable Lint/RescueException
          # A Timeout must not go on to wait for the very child that it gave up on.
          pipe.instance_variable_set(:@interrupted, true)
          raise
        ensure
          pipe.close
        end
      end
    end
    patch IO.singleton_class, Popen

    # Backticks, spawn and system.
    module Commands
      def spawn(...) = Process.spawn(...)

      def `(command) = IO.popen(String.try_convert(command) || raise(TypeError, "a command must be a String"), &:read)

      def system(*command)
        options = command.size > 1 && command.last.is_a?(Hash) ? command.pop.dup : {}
        strict = options.delete(:exception)
        Native.reap(Process.spawn(*command, **options))
        status = Process.last_status
        return true if status&.success?
        return false unless strict
        raise "Command failed with #{status.to_s.sub(/\Apid \d+ /, "")}: #{command.grep(String).first}"
      rescue SystemCallError
        raise if strict
      end
    end
    patch_kernel Commands
  end
end
