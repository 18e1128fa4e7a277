# frozen_string_literal: true

require "d2o/stock"

module H2O
  module Native
    # Tells the server how work passes from requests to Threads and through Queues, so that a stop can wait for it.
    module AcceptedWork
      # Thread.new comes through here before the thread runs.
      module NewThreads
        def initialize(...)
          AcceptedWork.starting(self)
          super
        end
      end

      # Thread.start does not call initialize.
      module StartedThreads
        def start(...) = AcceptedWork.starting(super)
      end

      # The other names call super themselves, as a subclass may define push by way of <<.
      module Pushes
        %i[push << enq].each do |name|
          module_eval <<~RUBY, __FILE__, __LINE__ + 1
            def #{name}(...)             # def push(...)
              AcceptedWork.pushing(self) #   AcceptedWork.pushing(self)
              super                      #   super
            end                          # end
          RUBY
        end
      end

      # A consumer either waits in pop, or asks whether there is something to pop.
      module Pops
        %i[pop shift deq].each do |name|
          module_eval <<~RUBY, __FILE__, __LINE__ + 1
            def #{name}(...)                   # def pop(...)
              AcceptedWork.looking(self, true) #   AcceptedWork.looking(self, true)
              item = super                     #   item = super
            ensure                             # ensure
              AcceptedWork.popped(self, item)  #   AcceptedWork.popped(self, item)
            end                                # end
          RUBY
        end

        def empty?
          AcceptedWork.looking(self, false)
          super
        end
      end

      # A reactor waits here for its next event.
      module Selects
        def select(read, write = nil, error = nil, timeout = nil)
          AcceptedWork.selecting(timeout.nil?)
          super
        ensure
          AcceptedWork.selecting(false)
        end
      end

      Native.patch IO.singleton_class, Selects
      Native.patch Thread, NewThreads
      Native.patch Thread.singleton_class, StartedThreads
      [Queue, SizedQueue].each { Native.patch _1, Pushes }
      Native.patch Queue, Pops
    end
  end
end
