# frozen_string_literal: true

module H2O
  # What Rack 3 gives to a body that has call: it reads the request and writes the response.
  class Stream
    # The body may hand its stream to a task or a thread, so the response lasts until that is closed.
    def self.serve(body, input, finish, &writer)
      closing = Channel.new
      body.call(new(input, writer, lambda {
        finish.call
        closing << true
      }))
      closing.shift
    end

    def initialize(input, writer, finish)
      @input = input
      @writer = writer
      @finish = finish
      @lock = Mutex.new
    end

    def read(...) = (@input || raise(IOError, "not opened for reading")).read(...)

    def write(*chunks)
      Native.waiting_after do
        @lock.synchronize do
          raise IOError, "not opened for writing" unless @writer

          chunks.sum do |chunk|
            @writer.call(text = chunk.to_s)
            text.bytesize
          end
        end
      end
    end

    def <<(chunk)
      write(chunk)
      self
    end

    # What is written leaves at the writer's next wait anyway.
    def flush = self

    def close_read = @input = nil

    def close_write
      was_open = @lock.synchronize { @writer.tap { @writer = nil } }
      @finish.call if was_open
      nil
    end

    def close
      close_read
      close_write
    end

    def closed? = @input.nil? && @writer.nil?
  end
end
