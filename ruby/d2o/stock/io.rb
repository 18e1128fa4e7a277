# frozen_string_literal: true

module H2O
  # Sockets and pipes.
  module Native
    # The methods that are missing here, such as puts, call one that is listed.
    IO_USES = {
      read: %i[read readpartial gets readline readlines getc readchar getbyte readbyte eof eof?
               each each_line each_byte each_char each_codepoint],
      read_nonblock: %i[read_nonblock recv_nonblock recvfrom_nonblock],
      receive: %i[sysread recv recvfrom recv_io],
      accept: %i[accept sysaccept],
      write: %i[write syswrite send send_io],
      write_nonblock: %i[write_nonblock]
    }.freeze

    def self.watch_methods_of(type) = IO_USES.each { |use, names| watch_io(type, use, names) }

    watch_methods_of IO
    watch_io IO, :close, %i[close close_read]
    watch_io IO, :close_write, %i[close_write]

    # Waits on one IO, which need no selector.
    module IOWaits
      def wait_readable(timeout = nil)
        ready = Native.wait_readable(self, timeout)
        ready.nil? ? super : (self if ready)
      end

      def wait_writable(timeout = nil)
        ready = Native.wait_writable(self, timeout)
        ready.nil? ? super : (self if ready)
      end
    end
    patch IO, IOWaits

    # Most calls of IO.select name one IO.
    module Select
      def select(read, write = nil, error = nil, timeout = nil)
        if (io = Select.sole(read, write))
          ready = Native.wait_readable(io, timeout)
          return ([read.dup, [], []] if ready) unless ready.nil?
        elsif (io = Select.sole(write, read))
          # JRuby's own select has the last word, as it also finishes a connect.
          timeout = 0 unless Native.wait_writable(io, timeout).nil?
        end
        super(read, write, error, timeout)
      end

      def self.sole(list, other)
        IO.try_convert(list.first) if list.is_a?(Array) && list.size == 1 && (other.nil? || other == [])
      end
    end
    patch IO.singleton_class, Select

    # Kernel has each of its functions twice: as a private method, and on Kernel itself.
    def self.patch_kernel(methods) = [Kernel, Kernel.singleton_class].each { patch(_1, methods) }

    patch_kernel(Module.new { def select(...) = IO.select(...) })
  end
end
