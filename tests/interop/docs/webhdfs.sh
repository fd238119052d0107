usual
minidfs -rm /input/a.txt
