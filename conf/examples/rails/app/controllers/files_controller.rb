# frozen_string_literal: true

# An upload and a download.
class FilesController < ApplicationController
  def show
    send_file Rails.root.join("files/rules.txt")
  end

  def create
    file = params.require(:file)
    render json: { name: file.original_filename, bytes: file.size, sha256: Digest::SHA256.file(file.path).hexdigest }
  end
end
