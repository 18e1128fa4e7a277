# frozen_string_literal: true

module H2O
  module Native
    # Reads the bytes of Apache's password and group files. Names are binary, as a client sends them.
    module PasswordFile
      UTF16_MARKS = ["\xFF\xFE".b, "\xFE\xFF".b].freeze

      class << self
        # The hash of each user. Of two lines for one user the first counts, as in Apache. A third field is a comment.
        def hashes(content) = lines(content).reverse.to_h { |line| line.split(":", 3).first(2).map(&:strip) }

        # The groups of each user. A line is "group: ann bob", with quotes around a name that holds a space.
        def groups(content)
          lines(content).each_with_object({}) do |line, memberships|
            group, members = line.split(":", 2).map(&:strip)
            members.scan(/"([^"]*)"|'([^']*)'|(\S+)/).each do |spellings|
              user = spellings.compact.first
              memberships[user] = [*memberships[user]] | [group]
            end
          end
        end

        private

        # Windows PowerShell writes what is redirected to a file as UTF-16.
        def lines(content)
          content = content.encode("UTF-8", "UTF-16", invalid: :replace).b if content.start_with?(*UTF16_MARKS)
          content.delete_prefix("\uFEFF".b).split(/[\r\n]+/).map(&:strip).grep(/\A[^#].*:/)
        end
      end
    end
  end
end
