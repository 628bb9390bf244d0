package hw

// BoundMappedFiles leaves that to macOS.
func BoundMappedFiles(string, uint64) {}
