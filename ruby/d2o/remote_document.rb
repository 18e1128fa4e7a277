# frozen_string_literal: true

module H2O
  # A small document that a provider publishes, such as its keys. It is fetched at its first use and again as it ages,
  # by one request at a time, and at a rate that no client can raise.
  class RemoteDocument
    # If a handler lets it escape, the client gets a 503.
    class Unavailable < Overloaded; end

    FRESH_SECONDS = 300
    # Through an outage the last copy serves, but not for ever: it may hold a key that was withdrawn.
    USABLE_SECONDS = 3600
    SECONDS_BETWEEN_FETCHES = 5
    SECONDS_BETWEEN_RETRIES = 1
    TIMEOUT = 5
    MAX_BYTES = 1 << 20

    Copy = Struct.new(:text, :value, :fetched_at)

    # The status and the text of a provider's answer. The options are those of http_request.
    def self.download(url, request_headers = {}, **options)
      options = { headers: { "accept" => "application/json", **request_headers }, timeout: TIMEOUT, **options }
      status, headers, body = http_request(url, options).join
      raise Unavailable, "#{url}: #{headers["client-warning"]}" if headers["client-warning"]
      text = String.new
      body.each { raise Unavailable, "#{url}: the answer is too large" if (text << _1).bytesize > MAX_BYTES }
      [status, text.force_encoding(Encoding::UTF_8).delete_prefix("\uFEFF")]
    rescue BrokenBody => e
      raise Unavailable, "#{url}: #{e.message}"
    end

    # The block makes the value from the text, and raises ArgumentError if the text will not do.
    def initialize(url, &parser)
      @url = url
      @parser = parser
      @lock = Mutex.new
    end

    def value
      age = @copy ? now - @copy.fetched_at : Float::INFINITY
      age < FRESH_SECONDS || (age < USABLE_SECONDS && @lock.locked?) ? @copy.value : latest
    end

    # The value as it is now, unless the provider was asked a moment ago. While it is down, only one request waits.
    def latest
      return @copy.value if @failing && @lock.locked? && usable?
      @lock.synchronize { fetch if due? }
      usable? ? @copy.value : raise(Unavailable, @problem)
    end

    private

    def usable? = @copy && now - @copy.fetched_at < USABLE_SECONDS

    def due? = @asked_at.nil? || now - @asked_at >= (usable? ? SECONDS_BETWEEN_FETCHES : SECONDS_BETWEEN_RETRIES)

    def fetch
      @problem = "#{@url}: the fetch was interrupted"
      status, text = RemoteDocument.download(@url)
      raise Unavailable, "#{@url}: the status is #{status}" unless status == 200
      @copy = Copy.new(text, text == @copy&.text ? @copy.value : @parser.call(text), now)
      @failing = false
    rescue Unavailable, ArgumentError => e
      @failing = true
      @problem = e.is_a?(Unavailable) ? e.message : "#{@url}: #{e.message}"
      $stderr.puts "#{@problem}; the last copy stays in use" if usable? # rubocop:disable Style/StderrPuts
    ensure
      @asked_at = now
    end

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  end
end
