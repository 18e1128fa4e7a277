# frozen_string_literal: true

module H2O
  # Server-sent events. A line break in what is written can never start a field or an event of its own.
  #
  #   H2O::EventStream.open { |events| events.write("hello", event: "greeting") }
  class EventStream
    LINE_BREAK = /\r\n|\r|\n/

    # Returns the response that runs the block with a stream, and ends when the block does.
    def self.open(headers = {}, &producer)
      raise ArgumentError, "H2O::EventStream.open needs a block" unless producer

      own = { "content-type" => "text/event-stream", "cache-control" => "no-cache, no-transform" }
      [200, own.merge(headers), Body.new(producer)]
    end

    def initialize(&writer)
      @writer = writer
      @lock = Mutex.new
    end

    # retry_after is in seconds.
    def write(data, event: nil, id: nil, retry_after: nil)
      text = String.new
      add_field(text, "event", event) unless event.nil?
      add_field(text, "id", id) unless id.nil?
      add_field(text, "retry", (retry_after * 1000).round) if retry_after
      emit(add_lines(text, "data", data))
    end

    def <<(data) = write(data)

    # Browsers ignore a comment, but it keeps proxies from closing an idle stream.
    def comment(text = "") = emit(add_lines(String.new, "", text))

    private

    def add_field(block, name, value)
      text = value.to_s.b
      raise ArgumentError, "the #{name} must be one line, got #{value.inspect}" if lines?(text) || text.include?("\0")

      block << name << ": " << text << "\n"
    end

    def add_lines(block, name, value)
      text = value.to_s.b
      block << name << ": " << (lines?(text) ? text.gsub(LINE_BREAK, "\n#{name}: ") : text) << "\n"
    end

    def lines?(text) = text.include?("\n") || text.include?("\r")

    def emit(block)
      block << "\n"
      Native.waiting_after { @lock.synchronize { @writer.call(block) } }
      self
    rescue ClientLeft
      # The others in a broadcast must still get it. The stream's own block is told, and cleans up.
      Native.broadcaster? ? self : raise
    end

    # Rack 2 middleware knows only bodies with each.
    class Body
      def initialize(producer)
        @producer = producer
      end

      def each(&) = @producer.call(EventStream.new(&))
    end
    private_constant :Body
  end
end
