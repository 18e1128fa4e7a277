# rubocop:disable Naming/FileName
# frozen_string_literal: true

# Replaces a gem that needs Nokogiri, of which Debian has only the C build. Rails names these constants while it boots.
module Rails
  module HTML4
    Sanitizer = Class.new
  end

  module HTML
    Sanitizer = Class.new { define_singleton_method(:best_supported_vendor) { HTML4::Sanitizer } }
  end
end
# rubocop:enable Naming/FileName
