# frozen_string_literal: true

module H2O
  # The calls that meet a pipe where they expect a file.
  module Native
    # Opening a FIFO blocks until somebody has opened its other end.
    def self.opening(name, &)
      path = name.respond_to?(:to_path) && !name.is_a?(IO) ? name.to_path : name
      path.is_a?(String) && fiber? && File.pipe?(path) ? connecting(&) : yield
    end

    # File.new, and so File.open and Kernel#open.
    module FifoOpen
      def initialize(*args, **options) = Native.opening(args.first) { super(*args, **options) }
    end
    patch File, FifoOpen

    # What opens a file by itself.
    module WholeFiles
      %i[read binread readlines write binwrite].each do |name|
        define_method(name) { |*args, **options| Native.opening(args.first) { super(*args, **options) } }
      end
    end
    patch IO.singleton_class, WholeFiles

    # JRuby copies between the descriptors, past the methods that park and past what those have buffered.
    module CopyStream
      CHUNK_BYTES = 64 * 1024

      def copy_stream(source, target, length = nil, offset = nil)
        return super unless Native.fiber? && offset.nil? && [source, target].any? { CopyStream.stream?(_1) }
        CopyStream.using(source, "rb") { |from| CopyStream.using(target, "wb") { CopyStream.copy(from, _1, length) } }
      end

      class << self
        def stream?(side) = path?(side) ? File.pipe?(side) : side.is_a?(IO) && !side.is_a?(File)

        def using(side, mode, &) = path?(side) ? File.open(side, mode, &) : yield(side)

        def copy(from, to, length)
          copied = 0
          length ||= Float::INFINITY
          while copied < length && (chunk = next_chunk(from, [length - copied, CHUNK_BYTES].min))
            to.write(chunk)
            copied += chunk.bytesize
          end
          to.flush if to.is_a?(IO)
          copied
        end

        private

        # A Pathname has read and write too, but no position.
        def path?(side) = side.is_a?(String) || (side.respond_to?(:to_path) && !side.respond_to?(:to_io))

        def next_chunk(from, limit)
          from.respond_to?(:readpartial) ? from.readpartial(limit) : from.read(limit)
        rescue EOFError
          nil
        end
      end
    end
    patch IO.singleton_class, CopyStream
  end
end
