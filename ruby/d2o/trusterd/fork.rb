# frozen_string_literal: true

module HTTP2
  # Process.fork, which a JVM does not have.
  module Native
    # The child is a new process that runs the program from its first line, as a worker does. Until it comes to its own
    # fork, it replays: each earlier fork gives what it gave in the parent, and starts nothing.
    module Fork
      @count = 0

      class << self
        def call(&block)
          unless Thread.current == Thread.main
            raise NotImplementedError, "fork works only on the program's main thread, outside callbacks and tasks"
          end

          pid = replaying? ? Native.forks[@count] : start_child
          @count += 1
          return pid unless pid.zero?
          return unless block

          yield
          exit
        end

        def replaying? = @count < Native.forks.size

        private

        def start_child
          [$stdout, $stderr].each(&:flush)
          Process.spawn(*Native.fork_command, chdir: ENV_JAVA["user.dir"]).tap { Native.forked(_1) }
        end
      end
    end

    # The parent has done these already, and its children are not ours.
    module ReplayedProcess
      def kill(...) = Fork.replaying? ? 1 : super
      def waitall = Fork.replaying? ? [] : super
      def wait(pid = -1, *) = Fork.replaying? ? pid : super
      def waitpid(pid = -1, *) = Fork.replaying? ? pid : super
      def wait2(pid = -1, *) = Fork.replaying? ? [pid, nil] : super
      def waitpid2(pid = -1, *) = Fork.replaying? ? [pid, nil] : super
    end

    # Both Process and Kernel have it.
    module ForkMethod
      def fork(&) = Fork.call(&)
    end

    H2O::Native.patch Process.singleton_class, ReplayedProcess if Fork.replaying?
    H2O::Native.patch Process.singleton_class, ForkMethod
    H2O::Native.patch_kernel ForkMethod
  end
end
