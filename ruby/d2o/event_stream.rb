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
      fields = { event:, id:, retry: retry_after && (retry_after * 1000).round }.compact
      emit(fields.map { |name, value| field(name, value) }.join + lines("data", data))
    end

    def <<(data) = write(data)

    # Browsers ignore a comment, but it keeps proxies from closing an idle stream.
    def comment(text = "") = emit(lines("", text))

    private

    def field(name, value)
      text = value.to_s.b
      raise ArgumentError, "the #{name} must be one line, got #{value.inspect}" if text.match?(/[\r\n\0]/)

      "#{name}: #{text}\n"
    end

    def lines(name, text) = "#{name}: #{text.to_s.b.gsub(LINE_BREAK, "\n#{name}: ")}\n"

    def emit(block)
      Native.waiting_after { @lock.synchronize { @writer.call("#{block}\n") } }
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
