package main

func setUmask() {}
