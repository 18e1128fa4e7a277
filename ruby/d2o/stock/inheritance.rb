# frozen_string_literal: true

module H2O
  # Java opens most descriptors without close-on-exec and JRuby closes none, so a child would hold the listeners and the
  # logs, and keep pipes and backend connections from ever ending.
  module Native
    # Keeps the server's descriptors from child processes.
    module Inheritance
      LIST = "/proc/self/fd"

      # For those that other threads open before the child starts.
      MARGIN = 64

      class << self
        # The arguments of spawn or popen, with an option that closes all but what they pass on.
        def restrict(args)
          given = options_in(args)
          all = given.merge(*args.grep(Array).map { options_in(_1) })
          return args if args.empty? || all[:close_others] == false || !File.directory?(LIST)
          [*(given.equal?(args.last) ? args[...-1] : args), given.merge(others(all.keys.flatten) => :close)]
        end

        private

        def options_in(args) = args.size > 1 && args.last.is_a?(Hash) ? args.last : {}

        def others(named)
          highest = Dir.children(LIST).map(&:to_i).max
          [*3..highest + MARGIN] - named.map { _1.is_a?(IO) ? _1.fileno : _1 }
        end
      end

      def spawn(*args) = super(*Inheritance.restrict(args))
    end
    patch Process.singleton_class, Inheritance
  end
end
