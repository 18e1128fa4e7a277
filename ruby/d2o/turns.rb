# frozen_string_literal: true

# Loaded only when the event loops cannot carry Fibers. A Fiber then keeps its runtime's turn unless it says that it
# waits, so the calls that wait for another Fiber must say so, or the two would deadlock. Taking a lock
# says so by itself.
require "monitor"

{
  Mutex => %i[sleep], Monitor => %i[wait_for_cond], ConditionVariable => %i[wait],
  Queue => %i[pop shift deq], SizedQueue => %i[push << enq], Thread => %i[join value]
}.each do |type, names|
  H2O::Native.patch(type, Module.new do
    names.each do |name|
      define_method(name) { |*args, **options| H2O::Native.waiting("#{type}##{name}") { super(*args, **options) } }
    end
  end)
end
