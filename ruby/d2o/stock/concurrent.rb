# frozen_string_literal: true

module H2O
  # Loaded with the executors of concurrent-ruby.
  module Native
    # Their threads are Java's, which JRuby does not end. They would keep an old runtime alive, with its timers.
    module ExecutorShutdown
      IN_USE = java.util.Collections.synchronized_map(java.util.WeakHashMap.new)

      def post(*args)
        IN_USE.put(@executor, true)
        super
      end
    end

    if defined?(::Concurrent::JavaExecutorService)
      patch ::Concurrent::JavaExecutorService, ExecutorShutdown
      at_exit { ExecutorShutdown::IN_USE.key_set.to_array.each(&:shutdown_now) }
    end
  end
end
