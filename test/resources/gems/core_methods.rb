# frozen_string_literal: true

%w[jruby json monitor openssl socket stringio timeout tmpdir].each { require _1 }

# Looks at Ruby's core methods, and wraps them in the ways that libraries do.
module CoreMethods
  CLASSES = [
    Kernel, Object, Module, String, IO, File, Process, Process::Status, Thread, Fiber, Mutex, Monitor, Queue,
    SizedQueue, ConditionVariable, Addrinfo, BasicSocket, Socket, IPSocket, TCPSocket, TCPServer, UDPSocket,
    UNIXSocket, UNIXServer, OpenSSL::Buffering, OpenSSL::SSL::SSLSocket, JSON::Ext::ParserConfig
  ].flat_map { [_1, _1.singleton_class] }.freeze

  # These look at their caller, so no Ruby can wrap them.
  UNWRAPPABLE = %i[binding require_relative].freeze

  CALLS = java.util.concurrent.ConcurrentHashMap.new

  class << self
    # One line for each method, with all that reflection tells of it.
    def describe
      CLASSES.flat_map do |type|
        own(type).map do |name|
          method = type.instance_method(name)
          visibility = %w[public protected private].find { type.send(:"#{_1}_method_defined?", name) }
          "#{type} #{name}: #{visibility} in #{method.owner}, #{method.arity} #{method.parameters}"
        end
      end.join("\n")
    end

    def prepended = CLASSES.flat_map { |type| type.ancestors.take_while { _1 != type } }

    # The methods that d2o has wrapped or replaced, and Kernel#require, as "CLASS NAME".
    def patched
      CLASSES.flat_map do |type|
        (own(type) - UNWRAPPABLE).filter_map do |name|
          body = JRuby.reference(type.instance_method(name)).get_method
          "#{type} #{name}" if JRuby.reference0(body).java_class.name.start_with?("d2o.") || name == :require
        end
      end.join("\n")
    end

    def wrap_by_alias(list, library)
      each_in(list) do |type, name|
        former = :"#{library}_#{name}"
        hidden = type.private_method_defined?(name)
        type.alias_method former, name
        type.define_method(name) do |*args, &block|
          CALLS.put("#{library} #{type} #{name}", true)
          __send__(former, *args, &block)
        end
        type.send(:ruby2_keywords, name)
        type.send(:private, name) if hidden
      end
    end

    def wrap_by_prepend(list, library)
      each_in(list) do |type, name|
        hidden = type.private_method_defined?(name)
        type.prepend(Module.new do
          define_method(name) do |*args, &block|
            CALLS.put("#{library} #{type} #{name}", true)
            super(*args, &block)
          end
          ruby2_keywords name
          send(:private, name) if hidden
        end)
      end
    end

    def called_through(library) = CALLS.keys.grep(/\A#{library} /) { _1.delete_prefix("#{library} ") }.join("\n")

    def exercise = Dir.mktmpdir { [*values, *processes, *threads, *files(File.join(_1, "f")), *sockets].inspect }

    private

    def own(type) = (type.instance_methods(false) + type.private_instance_methods(false)).sort

    def each_in(list)
      list.each_line(chomp: true) do |line|
        owner, name = line.split
        yield CLASSES.find { _1.to_s == owner }, name.to_sym
      end
    end

    def values
      [require("base64") | true, Kernel.require("json"), Integer("x", exception: false), "ff".to_i(16),
       JSON.parse('{"a":1}', symbolize_names: true), failure { Object.const_get(:Missing) }]
    end

    def processes
      [`echo a`, system("exit 1"), failure { system("exit 1", exception: true) },
       IO.popen([{ "B" => "b" }, "sh", "-c", "echo $B >&2"], err: %i[child out], &:read),
       Process.wait2(spawn("exit 3", out: File::NULL)).last.exitstatus]
    end

    def threads
      queue = SizedQueue.new(1) << 1
      [queue.push(2, timeout: 0), queue.pop, queue.pop(timeout: 0), sleep(0.001), Thread.new(4) { _1 }.value,
       Mutex.new.synchronize { 5 }, Monitor.new.synchronize { 6 }, Fiber.new(storage: { a: 7 }) { Fiber[:a] }.resume]
    end

    def files(path)
      File.write(path, "c\n", mode: "a")
      [File.readlines(path, chomp: true), File.open(path, encoding: "BINARY") { _1.gets(chomp: true).encoding.name }]
    end

    def sockets
      TCPServer.open("localhost", 0) do |server|
        TCPSocket.open("localhost", server.addr[1], connect_timeout: 60) do |client|
          early = client.read_nonblock(1, exception: false)
          server.accept.tap { _1.write("d\n") }.close
          [early, IO.select([client, server], nil, nil, 60).first.size, client.gets(chomp: true)]
        end
      end
    end

    def failure
      yield
    rescue StandardError => e
      e.class
    end
  end
end
