# frozen_string_literal: true

class Htpasswd
  # What a block makes of a file's bytes, kept until the file changes.
  class WatchedFile
    # Two changes this close together can have one timestamp, so a file this new is read at every use.
    SETTLING_SECONDS = 2

    Snapshot = Struct.new(:version, :content, :value)

    attr_reader :path

    def initialize(path, &parser)
      @path = path
      @parser = parser
    end

    def value
      stat = File.stat(path)
      version = [stat.ctime, stat.mtime, stat.size, stat.ino]
      known = @snapshot
      return known.value if known&.version == version

      settled = Time.now - stat.ctime > SETTLING_SECONDS
      content = File.binread(path)
      value = known&.content == content ? known.value : @parser.call(content)
      (@snapshot = Snapshot.new((version if settled), content, value)).value
    end
  end
end
